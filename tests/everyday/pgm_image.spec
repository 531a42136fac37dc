// A plain (P2) greyscale image, one row of pixels to a line.
use std.numbers;

start = "P2\n" comment? width:natural " " height:natural "\n" maxval:natural "\n" rows:row+ where {
    require maxval_range: 0 < int(maxval) < 65536;
    require row_count: count(rows) == int(height);
    require row_width: forall r in rows: count(r.pixels) == int(width);
    require pixel_range: forall r in rows: forall p in r.pixels: int(p) <= int(maxval);
};

row = pixels:natural (" " pixels:natural)* "\n" where {
    require line_length: len(self) <= 71;
};

comment = r"# [A-Za-z ]*\n";
