// An uncompressed 24-bit or 32-bit BMP image, with rows padded to four bytes.
use std.binary;

start = "BM" file_size:u32 b"\x00\x00\x00\x00" pixel_offset:u32 header:info pixels:blob where {
    require file_size: le(file_size) == len(self);
    require pixel_offset: le(pixel_offset) == offset(pixels);
    require pixel_bytes: len(pixels) == header.stride * le(header.height);
};

info = b"\x28\x00\x00\x00" width:u32 height:u32 b"\x01\x00" depth:u16 b"\x00\x00\x00\x00" image_size:u32 rb"\x00{16}" where {
    let stride = (le(width) * le(depth) + 31) / 32 * 4;
    require not_empty: le(width) > 0 and le(height) > 0;
    require known_depth: le(depth) in [24, 32];
    require image_size: le(image_size) == 0 or le(image_size) == stride * le(height);
};
