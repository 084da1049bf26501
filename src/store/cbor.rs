//! CBOR, in which records are written. Fields and variants have numbers, so a reader passes over a
//! field that it does not know, and a new field is an `Option` or has `#[cbor(default)]`.

use minicbor::Encode;

/// Appends a value's encoding.
pub(crate) fn append(value: &impl Encode<()>, out: &mut Vec<u8>) {
    minicbor::encode(value, out).expect("a Vec takes all, and no time is before 1970");
}

pub(crate) fn to_vec(value: &impl Encode<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    append(value, &mut bytes);
    bytes
}

/// A count for each variant of an enum, stored as a map. A variant that is added later counts zero.
pub(crate) mod counts {
    use std::collections::BTreeMap;

    use enum_map::{Enum, EnumMap};
    use minicbor::{Decode, Decoder, Encode, Encoder};
    use serde::{Deserialize, Deserializer};

    pub fn encode<C, K: Enum + Encode<C>, W: minicbor::encode::Write>(
        counts: &EnumMap<K, u64>,
        out: &mut Encoder<W>,
        context: &mut C,
    ) -> Result<(), minicbor::encode::Error<W::Error>> {
        out.map(counts.values().filter(|&&count| count > 0).count() as u64)?;
        let mut nonzero = counts.iter().filter(|&(_, &count)| count > 0);
        nonzero.try_for_each(|(key, &count)| out.encode_with(key, context)?.u64(count)?.ok())
    }

    pub fn decode<'b, C, K: Enum + Decode<'b, C>>(
        from: &mut Decoder<'b>,
        context: &mut C,
    ) -> Result<EnumMap<K, u64>, minicbor::decode::Error> {
        from.map_iter_with::<_, K, u64>(context)?.collect()
    }

    /// The same for JSON.
    pub fn deserialize<'de, D: Deserializer<'de>, K: Enum + Ord + Deserialize<'de>>(
        from: D,
    ) -> Result<EnumMap<K, u64>, D::Error> {
        BTreeMap::<K, u64>::deserialize(from).map(EnumMap::from_iter)
    }
}
