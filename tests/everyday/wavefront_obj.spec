// A Wavefront OBJ mesh: vertices, normals and faces that refer to them by position.
use std.numbers;

start = "o " r"[a-z]+" "\n" vertices:vertex+ normals:normal* faces:face+ where {
    require vertex_exists: forall c in self..corner: 1 <= int(c.v) <= count(vertices);
    require normal_exists: forall c in self..corner: present(c.n) implies 1 <= int(c.n) <= count(normals);
};

vertex = "v " decimal " " decimal " " decimal "\n";
normal = "vn " decimal " " decimal " " decimal "\n";

face = "f" (" " corners:corner){3,} "\n" where {
    require not_degenerate: distinct([int(c.v) for c in corners]);
    require same_form: forall c in corners: present(c.n) == present(corners[0].n);
};

corner = v:natural ("//" n:natural)?;
