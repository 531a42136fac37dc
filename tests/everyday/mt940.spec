// SWIFT MT940 customer statement: the text block.
start = ":20:" reference "\r\n"
    ":25:" r"[A-Z]{2}[0-9]{2}[A-Z0-9]{10,30}" "\r\n"
    ":28C:" r"[0-9]{1,5}(/[0-9]{1,5})?" "\r\n"
    ":60F:" opening:balance
    entries:entry*
    ":62F:" closing:balance
    (":64:" available:balance)?
    "-\r\n" where {
    require same_currency: forall b in self..balance: b.currency == opening.currency;
    /// The opening balance and the entries add up to the closing balance.
    require balanced: opening.cents + sum([e.cents for e in entries]) == closing.cents;
    require period_ordered: int(opening.day) <= int(closing.day);
    require entries_in_period: forall e in entries: int(opening.day) <= int(e.day) <= int(closing.day);
};

balance = mark:r"[CD]" day:date currency:("EUR" | "USD" | "GBP" | "CHF") amount:amount "\r\n" where {
    let cents = if mark == "C" then amount.cents else -amount.cents;
};

entry = ":61:" day:date mark:("C" | "D" | "RC" | "RD") amount:amount
    "N" ("TRF" | "CHK" | "MSC" | "CHG" | "INT") reference "\r\n"
    (":86:" (r"[A-Za-z0-9][A-Za-z0-9 .,]{0,64}" "\r\n"){1,6})? where {
    let cents = if mark == "C" or mark == "RD" then amount.cents else -amount.cents;
};

amount = whole:r"0|[1-9][0-9]*" "," fraction:r"[0-9]{2}" where {
    let cents = int(whole) * 100 + int(fraction);
    require amount_length: len(self) <= 15;
};

reference = r"[A-Z0-9/-]{1,16}" where {
    require reference_slashes: not starts_with(self, "/") and not ends_with(self, "/") and not contains(self, "//");
};

date = y:r"[0-9]{2}" m:r"[0-9]{2}" d:r"[0-9]{2}" where {
    let last = if int(m) == 2 then (if int(y) % 4 == 0 then 29 else 28) else if int(m) in [4, 6, 9, 11] then 30 else 31;
    require valid_date: 1 <= int(m) <= 12 and 1 <= int(d) <= last;
};
