//! The part of ZIP that a bundle may use.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use dip_syntax::quoted;
use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use rawzip::{CompressionMethod, ZipArchive, ZipFileHeaderRecord, ZipSliceArchive};
use rustc_hash::FxHashSet;

use super::{Error, MAX_FILES, ensure};

const FILE_TYPE: u32 = 0o170_000;
const REGULAR_FILE: u32 = 0o100_000;

pub struct Archive<'a> {
    zip: &'a ZipSliceArchive<Vec<u8>>,
    entries: BTreeMap<String, ZipFileHeaderRecord<'a>>,
}

pub fn locate(bytes: Vec<u8>) -> Result<ZipSliceArchive<Vec<u8>>, Error> {
    ZipArchive::from_slice(bytes).map_err(damaged)
}

impl<'a> Archive<'a> {
    /// Reads the directory, and nothing that it points to.
    pub fn new(zip: &'a ZipSliceArchive<Vec<u8>>) -> Result<Self, Error> {
        let (mut entries, mut folded) = (BTreeMap::new(), FxHashSet::default());
        for (index, entry) in zip.entries().enumerate() {
            ensure!(index <= MAX_FILES, "it has more than 10,000 entries");
            let entry = entry.map_err(damaged)?;
            if entry.is_dir() {
                continue;
            }
            let (path, flags) = (entry.file_path(), entry.flags());
            let name = quoted(&String::from_utf8_lossy(path.as_ref()));
            let path = str::from_utf8(path.as_ref()).ok().filter(|_| flags.is_utf8());
            let Some(path) = path else {
                return Err(Error::Integrity(format!("the name of {name} is not marked as UTF-8")));
            };
            ensure!(!flags.is_encrypted() && !flags.has_strong_encryption(), "{name} is encrypted");
            ensure!(
                matches!(entry.mode().value() & FILE_TYPE, 0 | REGULAR_FILE),
                "{name} is a link or a device, not a file"
            );
            ensure!(
                [CompressionMethod::STORE, CompressionMethod::DEFLATE]
                    .contains(&entry.compression_method()),
                "{name} is neither stored nor deflated"
            );
            ensure!(folded.insert(path.to_lowercase()), "it has {name} twice, if case is ignored");
            entries.insert(path.to_owned(), entry);
        }
        Ok(Self { zip, entries })
    }

    /// Each file's path, and the size that it claims.
    pub fn sizes(&self) -> impl Iterator<Item = (&str, u64)> {
        self.entries.iter().map(|(path, entry)| (path.as_str(), entry.uncompressed_size_hint()))
    }

    /// The file, if there is one. At most `limit` bytes and one more are ever inflated.
    pub fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, Error> {
        let Some(header) = self.entries.get(path) else { return Ok(None) };
        let (name, size) = (quoted(path), header.uncompressed_size_hint());
        ensure!(size <= limit, "{name} is larger than {} MiB", limit >> 20);
        let data = self.zip.get_entry(header.wayfinder()).map_err(damaged)?.data();
        let reader: Box<dyn Read> = match header.compression_method() {
            CompressionMethod::STORE => Box::new(data),
            _ => Box::new(DeflateDecoder::new(data)),
        };
        let mut content = Vec::new();
        let is_whole = reader.take(size + 1).read_to_end(&mut content).is_ok();
        ensure!(is_whole, "{name} is damaged and cannot be inflated");
        ensure!(content.len() as u64 == size, "{name} does not have the size that it claims");
        ensure!(
            rawzip::crc32(&content) == header.crc32(),
            "{name} is damaged: its checksum is wrong"
        );
        Ok(Some(content))
    }
}

fn damaged(error: rawzip::Error) -> Error {
    Error::Integrity(format!("it is not a whole ZIP archive ({error})"))
}

/// The same files always give the same bytes.
///
/// ZIP libraries mark a name as UTF-8 only if it is not ASCII, and a bundle must mark every one.
/// The caps keep each count and size within its field.
pub fn write<'f>(files: impl Iterator<Item = (&'f str, &'f [u8])>) -> io::Result<Vec<u8>> {
    const VERSION: u16 = 20;
    const UNIX: u16 = 3 << 8;
    const UTF8_NAME: u16 = 1 << 11;
    const FIRST_OF_JANUARY_1980: u16 = 1 << 5 | 1;
    let shorts = |all: &[u16]| all.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
    let longs = |all: &[u32]| all.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();

    let (mut out, mut directory, mut count) = (Vec::new(), Vec::new(), 0);
    for (name, content) in files {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(content)?;
        let data = encoder.finish()?;
        let (method, time) = (CompressionMethod::DEFLATE.as_u16(), 0);
        let header = [
            shorts(&[VERSION, UTF8_NAME, method, time, FIRST_OF_JANUARY_1980]),
            longs(&[rawzip::crc32(content), data.len() as u32, content.len() as u32]),
            shorts(&[name.len() as u16, 0]),
        ]
        .concat();
        let mode_and_offset = longs(&[(REGULAR_FILE | 0o644) << 16, out.len() as u32]);
        let (made_by, unused, name) = (shorts(&[UNIX | VERSION]), [0; 6], name.as_bytes());
        directory
            .extend([b"PK\x01\x02", &*made_by, &header, &unused, &mode_and_offset, name].concat());
        out.extend([b"PK\x03\x04", &*header, name, &data].concat());
        count += 1;
    }
    let place = longs(&[directory.len() as u32, out.len() as u32]);
    out.extend(
        [&*directory, b"PK\x05\x06", &shorts(&[0, 0, count, count]), &place, &[0; 2]].concat(),
    );
    Ok(out)
}
