// PNG images: chunk order, lengths and CRCs, palettes, and zlib data that fits the header.

use std.binary;
use std.numbers;

set extension = "png";
set size = 600;

// Colour types: 0 grey, 2 RGB, 3 indexed, 4 grey with alpha, 6 RGB with alpha.
type Image = Image(width: int, height: int, depth: int, color: int, interlaced: bool);
type Place = BeforePalette | BeforeData | AfterData;

// The types of the chunks so far that may occur only once. `PLTE` maps to its number of entries.
names seen: int;

start = b"\x89PNG\r\n\x1a\n" h:header_chunk palette_part[h.image]
    chunk[h.image, BeforeData]* image_data[h.image] chunk[h.image, AfterData]* end_chunk;

// The header

header_chunk = length:u32 body:header crc:u32 where {
    /// A chunk's length field counts the bytes of its data.
    require chunk_length: be(length) == 13;
    /// A chunk's CRC covers its type and its data.
    require chunk_crc: be(crc) == crc32(body);
    let image = body.image;
};

header = "IHDR" width:u31 height:u31 depth:bit_depth color:color_type compression:u8 filter:u8 interlace:u8 where {
    /// The width and the height are not 0.
    require dimensions_positive: be(width) >= 1 and be(height) >= 1;
    /// The colour type is 0, 2, 3, 4 or 6.
    require known_color_type: be(color) in [0, 2, 3, 4, 6];
    /// The bit depth is one that the colour type allows.
    require depth_fits_color_type: be(depth) in depths(be(color));
    /// The compression method is 0, which is deflate.
    require known_compression_method: be(compression) == 0;
    /// The filter method is 0.
    require known_filter_method: be(filter) == 0;
    /// The interlace method is 0 for none, or 1 for Adam7.
    require known_interlace_method: be(interlace) <= 1;
    prefer be(width) <= 12;
    prefer be(height) <= 12;
    let image = Image(be(width), be(height), be(depth), be(color), be(interlace) == 1);
};

u31 = rb"[\x00-\x7f][\x00-\xff]{3}";
bit_depth = @0 u8 | @3 "\x08" | @6 r"[\x01\x02\x04\x10]" | r"[\x03\x0c\x18]";
color_type = @0 u8 | r"[\x00-\x07]";

fn depths(color: int) -> [int] =
    if color in [2, 4, 6] then [8, 16] else if color == 3 then [1, 2, 4, 8] else [1, 2, 4, 8, 16];
fn channels(color: int) -> int = match color { 2 => 3, 4 => 2, 6 => 4, _ => 1 };

// The palette

palette_part[image: Image] =
      chunk[image, BeforePalette]* palette_chunk[image] where {
        /// A greyscale image has no palette.
        require no_palette_in_greyscale: image.color not in [0, 4];
    }
    | @3 "" where {
        /// An indexed image has a palette.
        require indexed_has_palette: image.color != 3;
    };

palette_chunk[image: Image] = length:u32 body:palette[image] crc:u32 where {
    /// A chunk's length field counts the bytes of its data.
    require chunk_length: be(length) == len(body) - 4;
    /// A chunk's CRC covers its type and its data.
    require chunk_crc: be(crc) == crc32(body);
};

palette[image: Image] = "PLTE" colors:u24{0,300} where {
    let limit = if image.color == 3 then 1 << image.depth else 256;
    /// A palette has 1 to 256 entries, and no more than an indexed image's bit depth can name.
    require palette_size: 1 <= count(colors) <= 256 and count(colors) <= limit;
    // A full palette has an entry for any pixel.
    prefer image.color != 3 or count(colors) >= limit;
    declare seen["PLTE"] = count(colors);
};

// The pixels

image_data[image: Image] =
      length:u32 body:whole_stream[image] crc:u32 where {
        /// A chunk's length field counts the bytes of its data.
        require chunk_length: be(length) == len(body) - 4;
        /// A chunk's CRC covers its type and its data.
        require chunk_crc: be(crc) == crc32(body);
    }
    | @0 parts:stream_part{2,} where {
        /// The `IDAT` chunks together hold one zlib stream, with as many bytes as the header implies.
        require split_data_size: len(decode(join([text(p.data) for p in parts]), zlib)) == raw_size(image);
    };

whole_stream[image: Image] = "IDAT" zlib<passes[image]>;

stream_part = length:u32 "IDAT" data:blob crc:u32 where {
    when be(length) == len(data);
    /// A chunk's CRC covers its type and its data.
    require chunk_crc: be(crc) == crc32("IDAT" ++ data);
};

passes[image: Image] =
      rows:row[row_size(image, image.width)]* where {
        when not image.interlaced;
        /// The data has one row for each pixel of the height.
        require row_count: count(rows) == image.height;
    }
    | pass[image, 0] pass[image, 1] pass[image, 2] pass[image, 3] pass[image, 4] pass[image, 5] pass[image, 6]
        where { when image.interlaced; };

pass[image: Image, i: int] = row[row_size(image, pass_width(image, i))]{pass_height(image, i)};

row[size: int] = filter:filter_type u8{size} where {
    /// A row starts with a filter type from 0 to 4.
    require known_row_filter: be(filter) <= 4;
};
filter_type = @0 u8 | @20 r"[\x00-\x04]" | r"[\x05-\x7f]";

fn row_size(image: Image, pixels: int) -> int = ceil_div(pixels * channels(image.color) * image.depth, 8);

// Adam7: each pass has a first column and row, and a step between columns and rows.
fn pass_width(image: Image, i: int) -> int = ceil_div(image.width - [0, 4, 0, 2, 0, 1, 0][i], [8, 8, 4, 4, 2, 2, 1][i]);
fn pass_height(image: Image, i: int) -> int =
    if pass_width(image, i) == 0 then 0
    else ceil_div(image.height - [0, 0, 4, 0, 2, 0, 1][i], [8, 8, 8, 4, 4, 2, 2][i]);

fn raw_size(image: Image) -> int =
    if image.interlaced
    then sum([pass_height(image, i) * (1 + row_size(image, pass_width(image, i))) for i in range(7)])
    else image.height * (1 + row_size(image, image.width));

end_chunk = length:u32 "IEND" crc:u32 where {
    /// A chunk's length field counts the bytes of its data.
    require chunk_length: be(length) == 0;
    /// A chunk's CRC covers its type and its data.
    require chunk_crc: be(crc) == crc32("IEND");
};

// Ancillary chunks

chunk[image: Image, place: Place] = length:u32 body:chunk_body[image, place] crc:u32 where {
    /// A chunk's length field counts the bytes of its data.
    require chunk_length: be(length) == len(body) - 4;
    /// A chunk's CRC covers its type and its data.
    require chunk_crc: be(crc) == crc32(body);
};

chunk_body[image: Image, place: Place] =
      @3 body:color_space where {
        /// `gAMA`, `cHRM`, `sRGB`, `iCCP`, `cICP`, `mDCV` and `cLLI` come before the palette and the image data.
        require color_space_first: not place is AfterData and "PLTE" not in seen;
    }
    | @3 body:after_palette[image] where {
        /// `tRNS` and `bKGD` come after any palette, and before the image data.
        require between_palette_and_data: place is BeforeData;
    }
    | body:significant_bits[image] where {
        /// `sBIT` comes before the palette and the image data.
        require significant_bits_first: not place is AfterData and "PLTE" not in seen;
    }
    | body:histogram where {
        /// `hIST` comes after the palette, and before the image data.
        require histogram_after_palette: place is BeforeData and "PLTE" in seen;
    }
    | body:extension where {
        /// `sPLT`, `oFFs`, `pCAL`, `sCAL`, `sTER` and `acTL` come before the image data.
        require extension_before_data: not place is AfterData;
    }
    | @0 once["eXIf"] "eXIf" blob
    | body:pixel_size where {
        /// `pHYs` comes before the image data.
        require pixel_size_before_data: not place is AfterData;
    }
    | time | @3 text_chunk | other_chunk;

color_space =
      once["gAMA"] "gAMA" gamma:u32 where {
        /// The gamma is not 0.
        require gamma_positive: be(gamma) > 0;
        /// A four-byte integer is less than 2^31.
        require integer_in_range: be(gamma) < 1 << 31;
        prefer be(gamma) <= 300_000 or be(gamma) >= 1 << 31;
    }
    | once["sRGB"] "sRGB" intent:u8 where {
        /// The rendering intent is from 0 to 3.
        require known_rendering_intent: be(intent) <= 3;
        /// An image has `sRGB` or `iCCP`, not both.
        require one_color_profile: "iCCP" not in seen;
    }
    | once["cHRM"] "cHRM" chromaticity{4}
    | once["iCCP"] "iCCP" keyword "\0\0" zlib<blob> where {
        /// An image has `sRGB` or `iCCP`, not both.
        require one_color_profile: "sRGB" not in seen;
    }
    | @0 once["cICP"] "cICP" u16 "\0" r"[\x00\x01]"
    | @0 once["mDCV"] "mDCV" u16{8} u31{2}
    | @0 once["cLLI"] "cLLI" u31{2};

// The white point or a primary colour, in units of 0.00001.
chromaticity = x:coordinate y:coordinate where {
    /// The coordinates x and y of a colour add up to at most 1.
    require chromaticity_in_range: be(x) + be(y) <= 100_000;
};
coordinate = @0 u32 | @20 rb"\x00\x00[\x10-\x7f][\x00-\xff]" | rb"\x00\x01[\x00-\x37][\x00-\xff]";

// One value for each channel; an indexed image has those of its palette.
significant_bits[image: Image] = once["sBIT"] "sBIT"
    channel_bits[if image.color == 3 then 8 else image.depth]{if image.color == 3 then 3 else channels(image.color)};
channel_bits[depth: int] = value:u8 where {
    /// A channel has at least one significant bit, and no more than its samples have.
    require significant_bits_in_range: 1 <= be(value) <= depth;
};

histogram = once["hIST"] "hIST" frequencies:u16{1,256} where {
    /// `hIST` has as many entries as the palette.
    require histogram_size: "PLTE" not in seen or count(frequencies) == seen["PLTE"];
};

// Suggested palettes, offsets, calibration, scale, stereo and animation.
extension =
      once["oFFs"] "oFFs" position position unit:u8 where {
        /// The unit of `oFFs` is 0 for the pixel, or 1 for the micrometre.
        require known_unit: be(unit) <= 1;
    }
    | @0 "sPLT" keyword "\0" rb"\x08([\x00-\xff]{6})*|\x10([\x00-\xff]{10})*"
    | @0 once["pCAL"] "pCAL" keyword "\0" blob
    | @0 once["sCAL"] "sCAL" r"[\x01\x02][0-9.eE+\-]+\x00[0-9.eE+\-]+"
    | @0 once["sTER"] "sTER" r"[\x00\x01]"
    | @0 once["acTL"] "acTL" u31 u31;
position = @0 u32 | rb"\x00\x00\x00[\x00-\xff]";

after_palette[image: Image] =
      once["tRNS"] "tRNS" transparency[image]
    | once["bKGD"] "bKGD" background[image];

transparency[image: Image] =
      alphas:rb"[\x00-\xff]{1,256}" where {
        when image.color == 3;
        /// `tRNS` has no more entries than the palette.
        require transparency_within_palette: "PLTE" not in seen or len(alphas) <= seen["PLTE"];
    }
    | color[image] where {
        when image.color != 3;
        /// An image with an alpha channel has no `tRNS`.
        require no_transparency_with_alpha: image.color not in [4, 6];
    };

background[image: Image] =
      index:u8 where {
        when image.color == 3;
        /// The background of an indexed image is an entry of the palette.
        require background_in_palette: "PLTE" not in seen or be(index) < seen["PLTE"];
    }
    | color[image] where { when image.color != 3; };

color[image: Image] = sample[image.depth]{if image.color in [2, 6] then 3 else 1};
sample[depth: int] = value:u16 where {
    /// A sample in `tRNS` or `bKGD` fits in the image's bit depth.
    require sample_in_range: be(value) < 1 << depth;
};

pixel_size = once["pHYs"] "pHYs" density density unit:u8 where {
    /// The unit is 0 for unknown, or 1 for the metre.
    require known_unit: be(unit) <= 1;
};
density = value:(@0 u32 | @20 rb"\x00\x00[\x01-\x2e][\x00-\xff]" | rb"[\x7f\x80][\x00-\xff]{3}") where {
    /// A four-byte integer is less than 2^31.
    require integer_in_range: be(value) < 1 << 31;
};

time = once["tIME"] "tIME" year:u16 month:u8 day:u8 hour:u8 minute:u8 second:u8 where {
    /// The month, day, hour, minute and second are in range.
    require time_in_range: 1 <= be(month) <= 12 and 1 <= be(day) <= 31
        and be(hour) <= 23 and be(minute) <= 59 and be(second) <= 60;
    prefer 1996 <= be(year) <= 2037;
};

// Stands before a chunk's type, and matches no bytes.
once[name: text] = "" where {
    /// Only text chunks, `sPLT` and unknown chunks may occur more than once.
    require chunk_once: name not in seen;
    declare seen[name] = 0;
};

text_chunk = @2 "tEXt" keyword "\0" latin1
    | "zTXt" keyword "\0\0" zlib<latin1>
    | "iTXt" keyword "\0" (@2 "\0\0" language utf8 | "\x01\0" language zlib<utf8>);

keyword = value:keyword_text where {
    /// A keyword has no space at either end, and no two in a row.
    require keyword_spacing: matches(value, rb"[^ ]+( [^ ]+)*");
};
keyword_text = @0 rb"[\x20-\x7e\xa1-\xff]{1,79}"
    | @8 r"Title|Author|Description|Copyright|Software|Comment"
    | @3 r"[A-Z][a-z]{2,8}( [a-z]{2,8})?"
    | @1 (" Title" | "Title " | "Creation  Time");
latin1 = @0 rb"[\x01-\xff]*" | rb"[A-Z][a-z\xe0-\xf6]{1,8}( [a-z]{1,8}){0,5}";
utf8 = @0 r"[^\x00]*" | r"[a-zà-öα-ω]{1,8}( [a-z]{1,8}){0,5}";
// A language tag and the translated keyword.
language = @0 r"[A-Za-z0-9\-]*\x00[^\x00]*\x00" | r"(en|de|fr-ca)?\x00([A-Z][a-z]{2,8})?\x00";

// Any other chunk, whose data is not looked into. Those that are generated are private.
other_chunk = name:chunk_name (@0 blob | rb"[\x00-\xff]{0,20}") where {
    when name not in ["IHDR", "PLTE", "IDAT", "IEND", "gAMA", "sRGB", "cHRM", "iCCP", "tRNS", "bKGD",
        "pHYs", "tIME", "tEXt", "zTXt", "iTXt", "sBIT", "hIST", "sPLT", "eXIf", "cICP",
        "mDCV", "cLLI", "oFFs", "pCAL", "sCAL", "sTER", "acTL"];
    /// A chunk that PNG does not define is ancillary: its type starts with a lower-case letter.
    require unknown_chunk_is_ancillary: matches(name, r"[a-z]...");
};
chunk_name = @0 r"[A-Za-z]{2}[A-Z][A-Za-z]" | @9 r"[a-z][x-z][A-Z][a-z]" | r"[A-Z][x-z][A-Z][a-z]";
