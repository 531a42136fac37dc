// The machine-readable zone of a passport (ICAO 9303, TD3).
fn worth(c: int) -> int = if c == 60 then 0 else if c >= 65 then c - 55 else c - 48;
fn check_digit(s: text) -> int = sum([worth(bytes(s)[i]) * [7, 3, 1][i % 3] for i in range(len(s))]) % 10;

start = first "\n" second "\n";

first = "P<" country r"[A-Z]+" "<<" r"[A-Z]+(<[A-Z]+)?" "<"* where {
    require line_width: len(self) == 44;
};

second = number:r"[A-Z0-9]{9}" c1:digit country born:date c2:digit r"[MF<]" expires:date c3:digit r"<{14}0" total:digit where {
    require number_check: int(c1) == check_digit(number);
    require date_checks: int(c2) == check_digit(born) and int(c3) == check_digit(expires);
    require composite_check: int(total) == check_digit(number ++ c1 ++ born ++ c2 ++ expires ++ c3);
};

date = r"[0-9]{2}" month:r"[0-9]{2}" day:r"[0-9]{2}" where {
    require date_range: 1 <= int(month) <= 12 and 1 <= int(day) <= 31;
};

country = "UTO" | "GBR" | "USA" | "FRA";
digit = r"[0-9]";
