//! Files that the specs do not generate: those of other writers, and those with one known fault.

use std::fs;
use std::process::Command;

use specgen::{Spec, Stage};

use super::{CSV, DOCUTILS, XMLLINT, complaint};

/// "valid", the stage at which the input fails to parse, or the constraints that it violates.
fn verdict(spec: &Spec, input: &[u8]) -> String {
    let score = spec.score(input).unwrap();
    if score.stage != Stage::Semantic {
        return format!("{:?}", score.stage).to_lowercase();
    }
    let mut names: Vec<&str> =
        score.violations.iter().map(|violation| violation.constraint.as_str()).collect();
    names.dedup();
    names.join(" ")
}

/// The spec gives each input its verdict, and the reader accepts just the valid ones.
#[track_caller]
fn check(name: &str, reader: Option<&str>, cases: &[(impl AsRef<[u8]>, &str)]) {
    let spec = Spec::load(name).unwrap();
    for (input, expected) in cases {
        let (input, shown) = (input.as_ref(), input.as_ref().escape_ascii());
        assert_eq!(verdict(&spec, input), *expected, "{name}, on {shown}");
        if let Some(reader) = reader {
            let said = complaint(reader, input);
            assert_eq!(said.is_none(), *expected == "valid", "the reader, on {shown}: {said:?}");
        }
    }
}

/// The bytes of a text in Latin-1.
fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|character| u8::try_from(character).unwrap()).collect()
}

#[test]
fn csv_may_start_with_a_byte_order_mark() {
    let cases = [
        ("\u{feff}\"a\",\"b\"\r\n1,2\r\n", "valid"),
        ("\u{feff}a,b\r\n1,2", "valid"),
        ("\u{feff}\"a,b\"\r\n1,2\r\n", "equal_field_counts"),
    ];
    check("csv.spec", Some(&CSV.replace("utf-8", "utf-8-sig")), &cases);
}

/// An archive of one empty file, with some bytes of its header replaced.
fn tar(changes: &[(usize, &str)], spell_checksum: fn(u32) -> String) -> Vec<u8> {
    let fields = [
        (0, "a"),
        (100, "0000644\u{0}0000000\u{0}0000000\u{0}00000000000\u{0}14000000000\0"),
        (148, "        0"),
        (257, "ustar\u{0}00"),
    ];
    let mut archive = vec![0; 3 * 512];
    for (offset, text) in fields.iter().chain(changes) {
        let bytes = latin1(text);
        archive[*offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    let checksum = spell_checksum(archive.iter().copied().map(u32::from).sum());
    archive[148..156].copy_from_slice(checksum.as_bytes());
    archive
}

#[test]
fn tar_headers_are_written_in_many_ways() {
    let with = |changes: &[(usize, &str)]| tar(changes, |sum| format!("{sum:06o}\0 "));
    let nuls = "\0".repeat(16);
    let cases = [
        // The checksums of git and Cargo, of npm, and of Perl.
        (tar(&[], |sum| format!("{sum:07o}\0")), "valid"),
        (tar(&[], |sum| format!("{sum:06o} \0")), "valid"),
        (tar(&[], |sum| format!("{sum:6o}\0 ")), "valid"),
        (tar(&[], |sum| format!("{:07o}\0", sum + 1)), "header_checksum"),
        // Cargo leaves the owner's numbers empty.
        (with(&[(108, nuls.as_str())]), "valid"),
        (with(&[(108, "\u{80}\0\0\0\0\u{2d}\u{c6}\u{c0}")]), "valid"),
        (with(&[(124, "          0 ")]), "valid"),
        (with(&[(124, "0000000000 \0")]), "valid"),
        (with(&[(0, "a\0left over")]), "valid"),
        // Unix V7, and GNU tar with an access time.
        (with(&[(257, nuls.as_str())]), "valid"),
        (with(&[(257, "ustar  \0"), (345, "14000000000\u{0}14000000000")]), "valid"),
        (vec![0; 1024], "valid"),
    ];
    check("tar.spec", Some(r#"tar -tf "$1""#), &cases);
}

#[test]
fn tar_from_gnu_tar_with_long_links_and_holes() {
    let folder = tempfile::tempdir().unwrap();
    let script = "long=$(printf %0120d 0) && mkdir t && echo a > t/$long && ln t/$long t/link
        for i in 1 2 3 4 5 6 7; do echo a | dd of=t/holes bs=64k seek=$i; done
        for format in gnu oldgnu pax; do tar --sort=name -S -H $format -cf $format t; done";
    let output = Command::new("sh").args(["-ec", script]).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let archive = |format: &str| (fs::read(folder.path().join(format)).unwrap(), "valid");
    check("tar.spec", None, &["gnu", "oldgnu", "pax"].map(archive));
}

#[test]
fn rst_line_endings_change_nothing() {
    let cases = [
        ("An example::\n\n    one \\\n        two\n\nIts output::\n\n    {}\n", "valid"),
        ("See Title_.\n\nTitle\n=====\n", "valid"),
        ("A long title\n=====\n", "underline_covers_title"),
        ("See a_ and |b|.\n\n.. |b| replace:: c\n.. _a: https://example.org\n", "valid"),
        ("See [1]_.\n\n.. [1] A note.\n", "valid"),
        ("1. One\n2. Two\n4. Four\n", "consecutive_numbers"),
        ("* One\n* See a_\n", "reference_defined"),
    ];
    for (text, expected) in cases {
        let windows = text.replace('\n', "\r\n");
        check("rst.spec", Some(DOCUTILS), &[(text, expected)]);
        let variants = [
            text.trim_end().to_owned(),
            text.replace('\n', " \n"),
            format!("\u{feff}{}", windows.trim_end()),
            windows,
        ];
        check("rst.spec", None, &variants.map(|variant| (variant, expected)));
    }
}

#[test]
fn rst_names_are_defined_in_many_ways() {
    let cases = [
        ("See `a\nb`_.\n\n.. _`A b`: https://example.org\n", "valid"),
        ("See `a <https://example.org>`_, a_, _`b` and b_.\n", "valid"),
        (".. _a: https://example.org\n.. _a: https://example.org\n", "valid"),
        (".. _a: https://example.org\n.. _`a`: https://example.com\n", "label_unique"),
        ("See `a`__.\n\n.. __: https://example.org\n", "valid"),
        ("See [#a]_.\n", "footnote_defined"),
        ("See `a\nb`_.\n", "reference_defined"),
    ];
    check("rst.spec", Some(DOCUTILS), &cases);
}

#[test]
fn rst_that_only_looks_like_markup() {
    let texts =
        ["A title\n---\n", ">>> print(*a)\nb_\n", ":A: b\n:C:\n  d\n", "A \"*\" and (`).\n", ""];
    check("rst.spec", Some(DOCUTILS), &texts.map(|text| (text, "valid")));
}

#[test]
fn xml_is_in_the_encoding_that_it_declares() {
    let cases = [
        ("ISO-8859-1", "<é è='ÿ'>café<!--é--><![CDATA[é]]><?é é?></é>", "valid"),
        ("ISO-8859-1", "<!DOCTYPE a [<!ENTITY é 'é'>]><a>&é;</a>", "valid"),
        ("ISO-8859-1", "<×/>", "syntax"),
        ("ISO-8859-1", "<a>\u{1}</a>", "lexical"),
        ("windows-1252", "<a>\u{80}</a>", "valid"),
        ("UTF-8", "<a>café </a>", "syntax"),
        ("US-ASCII", "<a>\u{c3}\u{a9}</a>", "syntax"),
        ("UTF-9", "<a/>", "known_encoding"),
        ("8", "<a/>", "syntax"),
    ];
    let cases = cases.map(|(encoding, rest, expected)| {
        (latin1(&format!("<?xml version='1.0' encoding='{encoding}'?>{rest}")), expected)
    });
    check("xml.spec", Some(XMLLINT), &cases);
}

#[test]
fn xml_literals_are_well_formed() {
    let cases = [
        ("<a xmlns='http://example.com/?a=1&amp;b=2'/>", "valid"),
        ("<a xmlns='http://example.com/?a=1&b=2'/>", "syntax"),
        ("<a xmlns:p='&nope;'/>", "entity_declared"),
        ("<a xmlns:p='urn:&#0;'/>", "legal_character"),
        ("<!DOCTYPE a PUBLIC \"-//A//B 'c'//EN\" 'd'><a/>", "valid"),
        ("<!DOCTYPE a PUBLIC '{x}' 'y'><a/>", "syntax"),
        (
            "<?xml version='1.0' standalone='yes'?><!DOCTYPE a SYSTEM 'b'><a>&c;</a>",
            "entity_declared",
        ),
    ];
    check("xml.spec", Some(XMLLINT), &cases);
}

#[test]
fn xml_declarations_are_well_formed() {
    let cases = [
        ("<!ENTITY e 'A&B'>", "<a/>", "syntax"),
        ("<!ENTITY e '5%'>", "<a/>", "syntax"),
        ("<!ENTITY % e 'A&B'>", "<a/>", "syntax"),
        ("<!ENTITY e '&#x110000;'>", "<a/>", "legal_character"),
        ("<!ENTITY e '&e;&f;<b>'>", "<a/>", "valid"),
        ("<!ENTITY e '&f;&lt;'><!ENTITY f 'g'>", "<a b='&e;'>&e;</a>", "valid"),
        ("<!ENTITY e '<![CDATA[&f;]]>'>", "<a>&e;</a>", "valid"),
        ("<!ENTITY e '<b c=\">\"><d/></b >'>", "<a>&e;</a>", "valid"),
        ("<!ENTITY e '<b>'>", "<a>&e;</a>", "entity_is_balanced"),
        ("<!ENTITY e '&f;'>", "<a>&e;</a>", "nested_entity_declared"),
        ("<!ENTITY e '&f;'><!ENTITY f '&e;'>", "<a>&e;</a>", "entity_not_recursive"),
        ("<!ENTITY e '&f;'><!ENTITY f '&#60;b/>'>", "<a b='&e;'/>", "attribute_entity_is_text"),
        (
            "<!NOTATION n PUBLIC 'n'><!ENTITY e SYSTEM 'x' NDATA n>",
            "<a>&e;</a>",
            "entity_is_parsed",
        ),
        ("<!NOTATION n PUBLIC '{'>", "<a/>", "syntax"),
        ("<!ELEMENT a ((b | c)+, d?)*><!ELEMENT b (#PCDATA | c)*>", "<a/>", "valid"),
        ("<!ELEMENT a (b, c | d)>", "<a/>", "syntax"),
        ("<!ATTLIST a b (c | 1) 'c' xmlns:p CDATA #FIXED 'urn:p'>", "<a p:d=''/>", "valid"),
        ("<!ATTLIST a b CDATA '<'>", "<a/>", "syntax"),
    ];
    let cases =
        cases.map(|(dtd, root, expected)| (format!("<!DOCTYPE a [{dtd}]>{root}"), expected));
    check("xml.spec", Some(XMLLINT), &cases);
}

#[cfg(feature = "cli")]
#[test]
fn the_xmllint_target_gives_the_stage_of_the_spec() {
    let cases = [
        ("<a>café </a>", "syntax"),
        ("<a b='ÿ'/>", "syntax"),
        ("<a>\u{ef}\u{bf}\u{be}</a>", "syntax"),
        ("<a:b:c/>", "syntax"),
        ("<a b='\u{1}'/>", "lexical"),
        ("<a><!--\u{1}--></a>", "lexical"),
        ("<?xml version='1.0' encoding='UTF-9'?><a/>", "semantic"),
        ("<a>&#x110000;</a>", "semantic"),
        ("<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>", "semantic"),
    ];
    let spec = Spec::load("xml.spec").unwrap();
    for (text, stage) in cases {
        let input = latin1(text);
        assert_eq!(format!("{:?}", spec.score(&input).unwrap().stage).to_lowercase(), stage);
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("in")).unwrap();
        fs::write(folder.path().join("in/a.xml"), input).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_specgen"))
            .args("run xml.spec --inputs in --target xmllint --format jsonl -o found".split(' '))
            .current_dir(&folder)
            .output()
            .unwrap();
        let row: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(row["verdict"], stage, "{text}");
    }
}

/// A black pixel of a colour type, with these chunks after the header. Each is its type and its data.
fn png(color_type: u8, chunks: &[&[u8]]) -> Vec<u8> {
    let header = [&b"IHDR\0\0\0\x01\0\0\0\x01\x08"[..], &[color_type, 0, 0, 0][..]].concat();
    let mut image = b"\x89PNG\r\n\x1a\n".to_vec();
    for chunk in [&[header.as_slice()][..], chunks, &[&b"IEND"[..]][..]].concat() {
        image.extend((chunk.len() as u32 - 4).to_be_bytes());
        image.extend(chunk);
        image.extend(crc32fast::hash(chunk).to_be_bytes());
    }
    image
}

#[test]
fn png_chunks_are_in_range_and_in_order() {
    const DATA: &[u8] = b"IDAT\x78\x9c\x63\x60\0\0\0\x02\0\x01";
    const PALETTE: &[u8] = b"PLTE\0\0\0";
    const OFFSET: &[u8] = b"oFFs\0\0\0\0\0\0\0\0\0";
    const PROFILE: &[u8] = b"iCCPa\0\0\x78\x9c\x63\x60\0\0\0\x02\0\x01";
    let chromaticities = [&b"cHRM"[..], &60_000_u32.to_be_bytes().repeat(8)[..]].concat();
    let cases = [
        (png(0, &[b"sBIT\x08", OFFSET, DATA]), "valid"),
        (png(3, &[b"sBIT\x05\x06\x05", PALETTE, b"hIST\0\x01", DATA]), "valid"),
        (png(0, &[DATA, b"sBIT\x08"]), "significant_bits_first"),
        (png(3, &[PALETTE, b"sBIT\x08\x08\x08", DATA]), "significant_bits_first"),
        (png(0, &[b"sBIT\x09", DATA]), "significant_bits_in_range"),
        (png(0, &[b"sBIT\x08", b"sBIT\x08", DATA]), "chunk_once"),
        (png(3, &[PALETTE, DATA, b"hIST\0\x01"]), "histogram_after_palette"),
        (png(3, &[PALETTE, b"hIST\0\x01\0\x01", DATA]), "histogram_size"),
        (png(0, &[DATA, OFFSET]), "extension_before_data"),
        (png(0, &[b"sRGB\0", PROFILE, DATA]), "one_color_profile"),
        (png(0, &[chromaticities.as_slice(), DATA]), "chromaticity_in_range"),
    ];
    check("png.spec", Some(r#"pngcheck "$1""#), &cases);
    // pngcheck lets these pass.
    let cases = [
        (png(0, &[b"gAMA\x80\0\0\0", DATA]), "integer_in_range"),
        (png(0, &[b"pHYs\0\0\0\x01\x80\0\0\0\0", DATA]), "integer_in_range"),
        (png(0, &[b"bKGD\x01\0", DATA]), "sample_in_range"),
    ];
    check("png.spec", None, &cases);
}
