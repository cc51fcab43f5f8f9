//! Inflates a column's pages. The library's own zstd is written in C, and it trusts the size that a page states.

use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use episcope_containers::ContainerError;
use episcope_containers::blob::Blob;
use episcope_containers::limits::BYTES_IN_MEMORY;
use parquet::basic::{CompressionCodec as Codec, Encoding, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

const LZ4_BEST_RATIO: usize = 255;

pub(super) fn reader(file: &Blob, chunk: &ColumnChunkMetaData) -> crate::error::Result<ColumnReader> {
    let codec = chunk.compression_codec();
    if matches!(codec, Codec::BROTLI | Codec::LZO | Codec::LZ4) {
        let unsupported = ContainerError::Unsupported(format!("Parquet with {codec:?} compression"));
        return crate::error::unclear(format!("{unsupported}; save it with snappy or zstd"));
    }
    // Some writers give 0 for a dictionary that is not there.
    let start =
        chunk.dictionary_page_offset().filter(|&offset| offset > 0).unwrap_or(chunk.data_page_offset());
    let stored = file.slice(start as u64, chunk.compressed_size() as u64);
    let stored = Bytes::from(stored.map_err(|_| super::broken("a column lies outside the file"))?.to_vec()?);
    let as_stored = chunk.clone().into_builder().set_compression_codec(Codec::UNCOMPRESSED);
    let as_stored = as_stored.set_dictionary_page_offset(None).set_data_page_offset(0).build()?;
    let pages = Pages {
        stored: SerializedPageReader::new(Arc::new(stored), &as_stored, 0, None)?,
        codec,
        bytes_left: (chunk.uncompressed_size() as u64).min(BYTES_IN_MEMORY) as usize,
        values_left: chunk.num_values(),
        column: chunk.column_descr_ptr(),
    };
    Ok(get_column_reader(chunk.column_descr_ptr(), Box::new(pages)))
}

struct Pages {
    stored: SerializedPageReader<Bytes>,
    codec: Codec,
    bytes_left: usize,
    values_left: i64,
    column: ColumnDescPtr,
}

fn damaged(cause: impl ToString) -> ParquetError {
    ParquetError::General(cause.to_string())
}

fn too_large() -> ParquetError {
    damaged("a column holds more than the footer says")
}

/// Each text follows its length. The library panics where it finds no length, but refuses one that is too long.
fn with_end_mark(page: &[u8], start: usize) -> Result<Bytes> {
    let mut rest = &page[start..];
    while !rest.is_empty() {
        let after =
            rest.split_first_chunk().and_then(|(len, text)| text.get(u32::from_le_bytes(*len) as usize..));
        rest = after.ok_or_else(|| damaged("a text runs past its page"))?;
    }
    Ok([page, &i32::MAX.to_le_bytes()].concat().into())
}

impl Pages {
    /// The first `plain_len` bytes are never compressed.
    fn inflate(&mut self, page: &mut Bytes, plain_len: usize) -> Result<()> {
        let (plain, packed) = page.split_at(plain_len);
        let most = self.bytes_left;
        let drain = |decoder: &mut dyn Read| {
            let mut bytes = Vec::new();
            decoder.take(most as u64 + 1).read_to_end(&mut bytes).map(|_| bytes).map_err(damaged)
        };
        let inflated = match self.codec {
            _ if packed.is_empty() => return Ok(()),
            Codec::SNAPPY if snap::raw::decompress_len(packed).map_err(damaged)? > most => {
                return Err(too_large());
            }
            Codec::SNAPPY => snap::raw::Decoder::new().decompress_vec(packed).map_err(damaged)?,
            Codec::GZIP => drain(&mut flate2::bufread::MultiGzDecoder::new(packed))?,
            Codec::ZSTD => drain(&mut ruzstd::decoding::StreamingDecoder::new(packed).map_err(damaged)?)?,
            Codec::LZ4_RAW => {
                let room = most.min(packed.len().saturating_mul(LZ4_BEST_RATIO));
                lz4_flex::block::decompress(packed, room).map_err(damaged)?
            }
            _ => return Ok(()),
        };
        self.bytes_left = most.checked_sub(inflated.len()).ok_or_else(too_large)?;
        *page = if plain.is_empty() { inflated } else { [plain, &inflated].concat() }.into();
        Ok(())
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.stored.get_next_page()? else { return Ok(None) };
        match &page {
            // The other encoding is deprecated, and the library panics if such a page is short.
            Page::DataPage { def_level_encoding, rep_level_encoding, .. }
                if (self.column.max_def_level() > 0 && *def_level_encoding != Encoding::RLE)
                    || (self.column.max_rep_level() > 0 && *rep_level_encoding != Encoding::RLE) =>
            {
                return Err(damaged("a page's levels are not run-length encoded"));
            }
            _ => {}
        }
        let holds_plain_texts = self.column.physical_type() == Type::BYTE_ARRAY
            && (page.is_dictionary_page() || page.encoding() == Encoding::PLAIN);
        let (bytes, levels_len, is_compressed) = match &mut page {
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, is_compressed, .. } => {
                (buf, def_levels_byte_len.saturating_add(*rep_levels_byte_len) as usize, *is_compressed)
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0, true),
        };
        if levels_len > bytes.len() {
            return Err(damaged("a page is shorter than its levels"));
        }
        if is_compressed {
            self.inflate(bytes, levels_len)?;
        }
        if holds_plain_texts {
            *bytes = with_end_mark(bytes, levels_len)?;
        }
        let fits = if page.is_dictionary_page() {
            page.num_values() as usize <= page.buffer().len()
        } else {
            self.values_left -= i64::from(page.num_values());
            self.values_left >= 0
        };
        if fits { Ok(Some(page)) } else { Err(too_large()) }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.stored.skip_next_page()
    }

    /// The usual answer peeks at the next page, which panics if its header is damaged. The end is found without it.
    fn at_record_boundary(&mut self) -> Result<bool> {
        Ok(self.values_left == 0)
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
