// Comma-separated values (RFC 4180) in UTF-8, with the same number of fields in every record.

set extension = "csv";
set size = 1000;

// Spreadsheets write a byte order mark, which is no part of the first field.
start = mark:(@0 "\u{feff}" | "") header:record (line_end rows:record)* last_end:line_end? where {
    when not starts_with(header, "\u{feff}") or mark != "";

    /// Every record has as many fields as the first one.
    require equal_field_counts: forall row in rows: count(row.fields) == count(header.fields);

    // An empty first line reads as no record at all in many programs.
    prefer header != "";
};

@size(50) record = fields:field ("," fields:field)*;

// The RFC has only CRLF, but most tools also write and read a bare LF.
line_end = @3 "\r\n" | "\n";

field = @4 plain | quoted;

plain = @0 r#"[^",\r\n]*"#
    | @4 r"[A-Z]?[a-z]{2,9}( [a-z]{2,7})?"
    | @3 r"-?(0|[1-9][0-9]{0,5})(\.[0-9]{1,3})?"
    | r"(19|20)[0-9]{2}-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])"
    | r"[ !#-+\--~]{1,12}"
    | r"[a-zà-öα-ωあ-ん😀-😏]{1,6}"
    | "";

// Between quotes, a comma or a line break is data, and a quote is doubled.
quoted = @0 r#""([^"]|"")*""#
    | @3 r#""[A-Za-z]{1,8}((, | |""|\r\n|\n)[a-z]{1,8}){0,3}""#
    | r##""([ !#-~]|""){0,12}""##;
