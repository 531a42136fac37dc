// A PCM WAV file with one format chunk and one data chunk.
use std.binary;

start = "RIFF" riff_size:u32 "WAVE" format:fmt "data" data_size:u32 samples:blob where {
    require riff_size: le(riff_size) + 8 == len(self);
    require data_size: le(data_size) == len(samples);
    require whole_frames: len(samples) % format.frame == 0;
};

fmt = "fmt " b"\x10\x00\x00\x00\x01\x00" channels:rb"[\x01-\x06]\x00" rate:u32 byte_rate:u32 align:u16 depth:rb"[\x08\x10\x18]\x00" where {
    let frame = le(channels) * le(depth) / 8;
    require usual_rate: le(rate) in [8000, 11025, 22050, 44100, 48000];
    require byte_rate: le(byte_rate) == le(rate) * le(channels) * le(depth) / 8;
    require block_align: le(align) == frame;
};
