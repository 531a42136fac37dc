// A batch of bank transfers to IBANs, with a trailer that counts and totals them.
fn as_digits(s: text) -> text = join([digits(if c >= 65 then c - 55 else c - 48) for c in bytes(s)]);

start = transfers:transfer+ "TOTAL;" n:r"[0-9]+" ";" total:amount "\n" where {
    require transfer_count: int(n) == count(transfers);
    require control_sum: total.cents == sum([t.value.cents for t in transfers]);
};

transfer = iban ";" value:amount ";" r"[A-Z][a-z]+" "\n" where { require positive_amount: value.cents > 0; };

iban = country:("DE" | "BE" | "AT" | "NO") check:r"[0-9]{2}" account:r"[0-9]{11,18}" where {
    require country_length: len(self) == (if country == "DE" then 22 else if country == "AT" then 20 else if country == "BE" then 16 else 15);
    require mod_97: int(as_digits(account ++ country ++ check)) % 97 == 1;
};

amount = euros:r"0|[1-9][0-9]{0,6}" "." fraction:r"[0-9]{2}" where { let cents = int(euros) * 100 + int(fraction); };
