// A line-numbered BASIC program with jumps and FOR loops.
start = lines:line+ where {
    let numbers = [int(l.number) for l in lines];
    require lines_ascend: forall i in range(1, count(numbers)): numbers[i - 1] < numbers[i];
    require target_exists: forall t in self..target: int(t) in numbers;
    require ends_with_end: lines[count(lines) - 1].body == "END";
};

line = number:line_number " " body:statement "\n";

statement = "LET " variable "=" expression
    | "PRINT " (expression | r#""[A-Z ]*""#)
    | ("GOTO " | "GOSUB ") target
    | "IF " expression ("<" | "=" | ">") expression " THEN " target
    | "FOR " opened:variable "=" expression " TO " expression ": PRINT " expression ": NEXT " closed:variable where {
        require next_matches_for: opened == closed;
    }
    | "RETURN"
    | "END";

expression = operand (("+" | "-" | "*") operand)*;
operand = variable | r"[0-9]{1,3}";
variable = r"[A-Z][0-9]?";
target = line_number;
line_number = r"[1-9][0-9]{0,3}";
