//! Scoring large files: `cargo bench --bench files`. Each is scored by a process of its own, whose
//! CPU time and peak memory are those that the system reports.

use std::io::Write;
use std::process::{Command, Stdio};

use flate2::Compression;
use flate2::write::{DeflateEncoder, ZlibEncoder};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIZE: usize = 10 << 20;

fn main() -> Result<()> {
    println!("| File | MB | MB/s | Peak memory for each byte |\n|---|--:|--:|--:|");
    let files = [
        ("ZIP, 300 stored entries", "zip", zip(300, SIZE / 300, false)?),
        ("ZIP, 3,000 deflated entries", "zip", zip(3000, 2 * SIZE / 3000, true)?),
        ("ZIP, 6,000 small entries", "zip", zip(6000, 80, false)?),
        ("ZIP, 60,000 small entries", "zip", zip(60_000, 80, false)?),
        ("tar, 1,000 members", "tar", tar(1000, 9000)),
        ("tar, 10,000 members", "tar", tar(10_000, 9000)),
        ("PNG, one IDAT", "png", png(usize::MAX)?),
        ("PNG, IDATs of 8 KB", "png", png(8192)?),
    ];
    for (name, format, bytes) in files {
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(&bytes)?;
        let output = Command::new("/usr/bin/time")
            .args(["-f", "%U %S %M", env!("CARGO_BIN_EXE_specgen"), "score", "--spec"])
            .args([format!("{format}.spec").as_ref(), file.path()])
            .stdout(Stdio::null())
            .output()?;
        let report = String::from_utf8(output.stderr)?;
        if !output.status.success() {
            return Err(format!("{name} is not valid: {report}").into());
        }
        let figures: Vec<f64> = report.split_whitespace().flat_map(str::parse).collect();
        let size = bytes.len() as f64;
        let (rate, memory) = (size / 1e6 / (figures[0] + figures[1]), figures[2] * 1024.0 / size);
        println!("| {name} | {:.1} | {rate:.0} | {memory:.1} |", size / 1e6);
    }
    Ok(())
}

/// Bytes with this many bits of chance in each.
fn noise(length: usize, seed: usize, bits: u32) -> Vec<u8> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    let states = std::iter::successors(Some(seed as u64), next).skip(2);
    states.take(length).map(|state| (state >> (64 - bits)) as u8).collect()
}

fn zip(entries: usize, size: usize, deflated: bool) -> Result<Vec<u8>> {
    let words = |numbers: &[usize]| -> Vec<u8> {
        numbers.iter().flat_map(|&n| (n as u16).to_le_bytes()).collect()
    };
    let long = |n: usize| (n as u32).to_le_bytes().to_vec();
    let (mut files, mut directory) = (Vec::new(), Vec::new());
    for index in 0..entries {
        let (name, plain) = (
            format!("f{index}.bin").into_bytes(),
            noise(size, index, if deflated { 4 } else { 8 }),
        );
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(if deflated { &plain } else { &[] })?;
        let data = if deflated { encoder.finish()? } else { plain.clone() };
        let shared = [
            words(&[20, 0, if deflated { 8 } else { 0 }, 0, 33]),
            long(crc32fast::hash(&plain) as usize),
            long(data.len()),
            long(size),
            words(&[name.len(), 0]),
        ]
        .concat();
        directory.extend(
            [b"PK\x01\x02\x14\0", &shared[..], &[0; 10], &long(files.len()), &name].concat(),
        );
        files.extend([b"PK\x03\x04", &shared[..], &name, &data].concat());
    }
    let end =
        [words(&[0, 0, entries, entries]), long(directory.len()), long(files.len()), words(&[0])];
    Ok([files, directory, b"PK\x05\x06".to_vec(), end.concat()].concat())
}

fn tar(members: usize, size: usize) -> Vec<u8> {
    let mut archive = Vec::new();
    for index in 0..members {
        let mut header = format!(
            "{:\0<100}0000644\x000000000\x000000000\0{size:011o}\x0014000000000\0        0",
            format!("f{index}")
        );
        header = format!("{:\0<512}", format!("{header:\0<257}ustar\x0000"));
        let sum: usize = header.bytes().map(usize::from).sum();
        header.replace_range(148..155, &format!("{sum:06o}\0"));
        archive.extend(header.bytes().chain(noise(size, index, 8)));
        archive.resize(archive.len().next_multiple_of(512), 0);
    }
    archive.resize(archive.len() + 1024, 0);
    archive
}

fn png(part: usize) -> Result<Vec<u8>> {
    let chunk = |kind: &[u8], data: &[u8]| {
        let body = [kind, data].concat();
        [&(data.len() as u32).to_be_bytes(), &body[..], &crc32fast::hash(&body).to_be_bytes()]
            .concat()
    };
    let (side, mut encoder) = (1870u32, ZlibEncoder::new(Vec::new(), Compression::fast()));
    for row in 0..side as usize {
        encoder.write_all(&[&[0], &noise(3 * side as usize, row, 8)[..]].concat())?;
    }
    let header = [&side.to_be_bytes()[..], &side.to_be_bytes(), &[8, 2, 0, 0, 0]].concat();
    let data: Vec<u8> =
        encoder.finish()?.chunks(part).flat_map(|part| chunk(b"IDAT", part)).collect();
    Ok([b"\x89PNG\r\n\x1a\n".to_vec(), chunk(b"IHDR", &header), data, chunk(b"IEND", b"")].concat())
}
