// An HLS media playlist whose segments are consecutive byte ranges of one file.
use std.numbers;

start = "#EXTM3U\n#EXT-X-VERSION:" version:r"[1-7]" "\n#EXT-X-TARGETDURATION:" target:natural "\n" segments:segment+ "#EXT-X-ENDLIST\n"? where {
    require byterange_needs_v4: int(version) >= 4;
    require within_target: forall s in segments: (s.millis + 500) / 1000 <= int(target);
    require starts_at_zero: int(segments[0].from) == 0;
    require contiguous: forall i in range(count(segments) - 1): int(segments[i + 1].from) == int(segments[i].from) + int(segments[i].size);
};

segment = "#EXTINF:" whole:natural "." fraction:r"[0-9]{3}" ",\n#EXT-X-BYTERANGE:" size:natural "@" from:natural "\nmain.ts\n" where {
    let millis = int(whole) * 1000 + int(fraction);
    require whole_packets: int(size) > 0 and int(size) % 188 == 0;
};
