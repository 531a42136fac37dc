// UTF-8 (RFC 3629). The grammar has the shape of each sequence, and the constraints its range.
// Try: specgen cover examples/utf8.spec --criterion limit --format jsonl

set size = 8;

start = character+;

character = rb"[\x00-\x7f]"
    | a:rb"[\xc0-\xdf]" b:tail where {
        /// A code point takes no more bytes than it needs.
        require shortest_form: (be(a) - 0xc0) * 0x40 + (be(b) - 0x80) >= 0x80;
    }
    | a:rb"[\xe0-\xef]" b:tail c:tail where {
        let code = (be(a) - 0xe0) * 0x1000 + (be(b) - 0x80) * 0x40 + (be(c) - 0x80);
        require shortest_form: code >= 0x800;
        /// The surrogates of UTF-16 are not characters.
        require no_surrogate: code < 0xd800 or code > 0xdfff;
    }
    | a:rb"[\xf0-\xf7]" b:tail c:tail d:tail where {
        let code = (be(a) - 0xf0) * 0x40000 + (be(b) - 0x80) * 0x1000 + (be(c) - 0x80) * 0x40 + (be(d) - 0x80);
        require shortest_form: code >= 0x10000;
        /// Unicode ends at U+10FFFF.
        require in_unicode: code <= 0x10ffff;
    };

tail = rb"[\x80-\xbf]";
