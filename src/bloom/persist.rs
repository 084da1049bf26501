//! A filter as bytes: whole, for a file, or as a shape and chunks, for a checkpoint.
//!
//! A file is the magic, the version, the shape's length, the shape, a checksum, the chunks in
//! order, and a second checksum. Each checksum is XXH3 of all before it. Numbers are little-endian.

use std::io::{self, Read, Write};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::layer::{BLOCK_BYTES, Block, Layer};
use super::sizing::MAX_LAYERS;
use super::{FilterError, FilterSettings, LayerSize, ScalableBloom, Seed};

/// The most bytes in one chunk. Only the last chunk of a layer has fewer.
pub const CHUNK_BYTES: usize = 4096;
const CHUNK_BLOCKS: usize = CHUNK_BYTES / BLOCK_BYTES;

const MAGIC: [u8; 8] = *b"BLOOMFLT";
const VERSION: u32 = 1;

/// All of a filter but its bits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FilterShape {
    settings: FilterSettings,
    seed: Seed,
    /// Each layer's size and count.
    layers: Vec<(LayerSize, u64)>,
}

impl FilterShape {
    fn build(
        self,
        mut layer: impl FnMut(LayerSize, u64) -> Result<Layer, FilterError>,
    ) -> Result<ScalableBloom, FilterError> {
        let possible = self.settings.check().is_ok()
            && (1..=MAX_LAYERS).contains(&self.layers.len())
            && self.layers.iter().all(|(size, _)| size.is_valid());
        if !possible {
            return Err(FilterError::Damaged("its sizes are out of range"));
        }
        let layers = self
            .layers
            .into_iter()
            .map(|(size, count)| layer(size, count));
        Ok(ScalableBloom {
            settings: self.settings,
            seed: self.seed,
            layers: layers.collect::<Result<_, _>>()?,
        })
    }
}

fn chunks_in(size: &LayerSize) -> usize {
    size.blocks.div_ceil(CHUNK_BLOCKS as u64) as usize
}

impl ScalableBloom {
    /// All of the filter but its bits, which are in its chunks.
    pub fn shape(&self) -> FilterShape {
        let layers = self
            .layers
            .iter()
            .map(|layer| (layer.size, layer.count))
            .collect();
        FilterShape {
            settings: self.settings,
            seed: self.seed,
            layers,
        }
    }

    /// A filter of this shape with no bit set, ready for [`load_chunk`](Self::load_chunk).
    pub fn from_shape(shape: FilterShape) -> Result<Self, FilterError> {
        shape.build(Layer::zeroed)
    }

    /// The number of chunks. A new layer adds chunks at the end, so an index keeps its meaning.
    pub fn chunk_count(&self) -> usize {
        self.layers.iter().map(|layer| chunks_in(&layer.size)).sum()
    }

    /// Replaces the contents of `out` with a chunk, or with nothing if there is no such chunk.
    pub fn copy_chunk(&self, index: usize, out: &mut Vec<u8>) {
        out.clear();
        if let Some((layer, blocks)) = self.locate(index) {
            for block in &self.layers[layer].blocks[blocks] {
                out.extend(block.to_bytes());
            }
        }
    }

    /// Puts back what [`copy_chunk`](Self::copy_chunk) gave.
    pub fn load_chunk(&mut self, index: usize, bytes: &[u8]) -> Result<(), FilterError> {
        let (layer, blocks) = self
            .locate(index)
            .filter(|(_, blocks)| blocks.len() * BLOCK_BYTES == bytes.len())
            .ok_or(FilterError::Damaged("a chunk does not fit its layer"))?;
        for (block, saved) in self.layers[layer].blocks[blocks]
            .iter_mut()
            .zip(Block::all_in(bytes))
        {
            *block = saved;
        }
        Ok(())
    }

    /// The layer that a chunk is in, and its blocks there.
    fn locate(&self, mut index: usize) -> Option<(usize, Range<usize>)> {
        for (number, layer) in self.layers.iter().enumerate() {
            let chunks = chunks_in(&layer.size);
            if index < chunks {
                let start = index * CHUNK_BLOCKS;
                return Some((number, start..layer.blocks.len().min(start + CHUNK_BLOCKS)));
            }
            index -= chunks;
        }
        None
    }

    /// Writes the whole filter, in a form that is the same on every platform.
    ///
    /// ```
    /// # use bloomcrawl::bloom::*;
    /// let mut filter = ScalableBloom::new(FilterSettings::default(), Seed::random())?;
    /// filter.insert("pear");
    /// let mut file = Vec::new();
    /// filter.save(&mut file)?;
    /// assert!(ScalableBloom::load(&file[..])?.contains("pear"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, writer: impl Write) -> io::Result<()> {
        let shape = postcard::to_vec(&self.shape()).map_err(io::Error::other)?;
        let length = u16::try_from(shape.len()).map_err(io::Error::other)?;
        let mut file = Summed {
            inner: writer,
            sum: Xxh3::new(),
        };
        file.put(
            &[
                &MAGIC[..],
                &VERSION.to_le_bytes(),
                &length.to_le_bytes(),
                &shape,
            ]
            .concat(),
        )?;
        file.put_checksum()?;
        let mut chunk = Vec::new();
        for index in 0..self.chunk_count() {
            self.copy_chunk(index, &mut chunk);
            file.put(&chunk)?;
        }
        file.put_checksum()?;
        file.inner.flush()
    }

    /// Reads what [`save`](Self::save) wrote, and no further. Damaged input gives an error, and
    /// memory is filled only as fast as the input delivers bits.
    pub fn load(reader: impl Read) -> Result<Self, FilterError> {
        let mut file = Summed {
            inner: reader,
            sum: Xxh3::new(),
        };
        match file.array() {
            Ok(MAGIC) => {}
            Ok(_) | Err(FilterError::Damaged(_)) => return Err(FilterError::NotAFilter),
            Err(error) => return Err(error),
        }
        let version = u32::from_le_bytes(file.array()?);
        if version != VERSION {
            return Err(FilterError::UnknownVersion(version));
        }
        let mut shape = vec![0; u16::from_le_bytes(file.array()?).into()];
        file.fill(&mut shape)?;
        file.verify_checksum()?;
        let shape: FilterShape = postcard::from_bytes(&shape)
            .map_err(|_| FilterError::Damaged("its shape is unreadable"))?;

        let mut buffer = [0; CHUNK_BYTES];
        let filter = shape.build(|size, count| {
            let mut layer = Layer::reserve(size, count)?;
            for start in (0..size.bytes()).step_by(CHUNK_BYTES) {
                let chunk = &mut buffer[..(size.bytes() - start).min(CHUNK_BYTES as u64) as usize];
                file.fill(chunk)?;
                layer.blocks.extend(Block::all_in(chunk));
            }
            Ok(layer)
        })?;
        file.verify_checksum()?;
        Ok(filter)
    }
}

/// A reader or writer with the checksum of all that went through it.
struct Summed<T> {
    inner: T,
    sum: Xxh3,
}

impl<W: Write> Summed<W> {
    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.sum.update(bytes);
        self.inner.write_all(bytes)
    }

    fn put_checksum(&mut self) -> io::Result<()> {
        self.put(&self.sum.digest().to_le_bytes())
    }
}

impl<R: Read> Summed<R> {
    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), FilterError> {
        self.inner
            .read_exact(bytes)
            .map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => FilterError::Damaged("it is cut short"),
                _ => FilterError::Read(error),
            })?;
        self.sum.update(bytes);
        Ok(())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], FilterError> {
        let mut bytes = [0; N];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    fn verify_checksum(&mut self) -> Result<(), FilterError> {
        if self.sum.digest().to_le_bytes() == self.array()? {
            Ok(())
        } else {
            Err(FilterError::Damaged("a checksum does not match"))
        }
    }
}
