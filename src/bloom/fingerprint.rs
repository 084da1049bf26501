//! A key is hashed once, and everything after that works on the hash.

use std::hash::{BuildHasher, RandomState};

use minicbor::{Decode, Encode};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// The seed of the hash. Fingerprints compare only under the same seed, so it is stored with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Seed(pub u64);

impl Seed {
    /// A seed drawn from the system's randomness.
    pub fn random() -> Self {
        Self(RandomState::new().hash_one(()))
    }

    /// Hashes a key with XXH3 to 128 bits.
    #[inline]
    pub fn fingerprint(self, bytes: &[u8]) -> Fingerprint {
        Fingerprint(xxh3_128_with_seed(bytes, self.0))
    }
}

/// The 128-bit hash that stands for a key. Among a trillion keys, the chance that any two share
/// one is about 10⁻¹⁵.
///
/// It is serialised as 16 big-endian bytes, which sort as the fingerprints do.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(from = "[u8; 16]", into = "[u8; 16]")]
#[derive(Encode, Decode)]
#[cbor(transparent)]
pub struct Fingerprint(#[cbor(with = "hash_bytes")] pub u128);

impl From<[u8; 16]> for Fingerprint {
    #[inline]
    fn from(bytes: [u8; 16]) -> Self {
        Self(u128::from_be_bytes(bytes))
    }
}

impl From<Fingerprint> for [u8; 16] {
    #[inline]
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.0.to_be_bytes()
    }
}

/// A 128-bit hash, stored as 16 bytes.
pub(crate) mod hash_bytes {
    use minicbor::bytes::ByteArray;
    use minicbor::{Decoder, Encoder};

    pub fn encode<C, W: minicbor::encode::Write>(
        hash: &u128,
        out: &mut Encoder<W>,
        _: &mut C,
    ) -> Result<(), minicbor::encode::Error<W::Error>> {
        out.bytes(&hash.to_be_bytes())?.ok()
    }

    pub fn decode<C>(from: &mut Decoder<'_>, _: &mut C) -> Result<u128, minicbor::decode::Error> {
        Ok(u128::from_be_bytes(*from.decode::<ByteArray<16>>()?))
    }
}
