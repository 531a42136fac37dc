use std.text;
set advice = [r"#", "no comments"];
fn twice(n: int) -> int = if n <= 0 then 0 else 2 + twice(n - 1);
@size(20) start = n:r"[0-9]" xs:item[int(n)]{int(n)} d:base64<tail> (@0 i"end" | b"\xff"){1,2} where {
    let ys = [be(x) for x in xs if len(x) > 0];
    require sum: sum(ys) % 7 != twice(count(xs)) << 1;
    require text: matches(d.content, r"a+") or text(d.content)[1:] == "b" ++ digits(abs(min(1, 2)));
    prefer forall y in ys: y < 200;
};
item[n: int] = x:rb"[\x00-\xff]" where { when n > 0; } | "";
tail = r"[ab]{1,3}";
