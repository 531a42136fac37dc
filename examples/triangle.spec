// The classic triangle classifier: three sides, and the answer to expect.
// Try: specgen cover examples/triangle.spec --criterion mcdc --side inside

start = a:side " " b:side " " c:side ": " kind:r"invalid|equilateral|isosceles|scalene" "\n" where {
    /// The answer is the right one for these sides.
    require classified: kind == classify(int(a), int(b), int(c));
};

side = r"0|-?[1-9][0-9]{0,2}";

fn classify(a: int, b: int, c: int) -> text =
    if a <= 0 or b <= 0 or c <= 0 then "invalid"
    else if a + b <= c or a + c <= b or b + c <= a then "invalid"
    else if a == b and b == c then "equilateral"
    else if a == b or b == c or a == c then "isosceles"
    else "scalene";
