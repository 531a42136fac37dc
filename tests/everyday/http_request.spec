// An HTTP/1.1 request with a few kinds of header and an optional body.
use std.numbers;

start = method:("GET" | "HEAD" | "POST" | "PUT") " " path " HTTP/1.1\r\n" headers:header* "\r\n" body:r"[a-z0-9=&]*" where {
    let present_names = [lower(h.name) for h in headers];
    require host_required: "host" in present_names;
    require no_repeated_header: distinct(present_names);
    require body_needs_length: len(body) > 0 implies "content-length" in present_names;
    require length_matches: forall h in headers: lower(h.name) == "content-length" implies int(h.value) == len(body);
    require get_has_no_body: text(method) in ["GET", "HEAD"] implies len(body) == 0;
};

path = r"/|(/[a-z0-9]+)+" ("?" r"[a-z]+=[a-z0-9]+")?;

header = name:i"Host" ": " value:r"[a-z]+\.(com|org)" "\r\n"
    | name:i"Content-Length" ": " value:natural "\r\n"
    | name:i"Accept" ": " value:("*/*" | "text/html") "\r\n"
    | name:r"X-[A-Z][a-z]+" ": " value:r"[a-z0-9]+" "\r\n";
