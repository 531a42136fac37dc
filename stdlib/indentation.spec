// Indentation as tokens. A block is `indent item (newline item)* dedent`.

token line_break = @0 r"\r?\n[ \t]*" | r"\n {0,4}";
set line_token = line_break;

/// The one entry holds the starts of the lines of the open blocks, innermost first.
names indentation: [text];

fn open_blocks(blocks: names([text])) -> [text] = if 0 in blocks then blocks[0] else ["\n"];

/// A line that is indented as the one that began its block.
newline = @glue b:line_break @glue where {
    when text(b) in [open_blocks(indentation)[0], "\r" ++ open_blocks(indentation)[0]];
    prefer text(b) == open_blocks(indentation)[0];
};

/// A line that is indented further, and begins a block.
indent = @glue b:line_break @glue where {
    let margin = if starts_with(b, "\r") then text(b)[1:] else text(b);
    when starts_with(margin, open_blocks(indentation)[0]) and margin != open_blocks(indentation)[0];
    prefer text(b) == open_blocks(indentation)[0] ++ "    ";
    declare indentation[0] = [margin] ++ open_blocks(indentation);
};

/// The end of a block. It has no text.
dedent = where { declare indentation[0] = open_blocks(indentation)[1:]; };
