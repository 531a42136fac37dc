// Object File Format (Geomview): a polygon mesh.
use std.numbers;

start = "OFF\n" comment* nv:natural " " nf:natural " " ne:natural "\n"
    vertices:vertex+ faces:face+ where {
    require vertex_count: int(nv) == count(vertices);
    require face_count: int(nf) == count(faces);
    /// Vertices are numbered from 0. (The edge count is not checked by readers.)
    require index_in_range: forall f in faces: forall i in f.indices: int(i) < int(nv);
};

comment = "#" r"[ -~]*" "\n";

vertex = coordinate " " coordinate " " coordinate "\n";
coordinate = r"-?(0|[1-9][0-9]{0,2})\.[0-9]{1,6}";

face = n:natural (" " indices:natural)+ (" " color)? "\n" where {
    require corner_count: int(n) == count(indices);
    require polygon: int(n) >= 3;
    require corners_differ: distinct([int(i) for i in indices]);
};

color = channel " " channel " " channel (" " channel)?;

channel = v:r"[0-9]\.[0-9]{1,3}" where {
    require channel_range: decimal(v) <= 1;
};
