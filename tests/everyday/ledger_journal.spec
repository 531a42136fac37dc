// A plain-text accounting journal: declared accounts, then dated transactions that balance.
names accounts: ();

start = declaration+ "\n" entries:transaction+ where {
    require chronological: forall i in range(1, count(entries)): text(entries[i - 1].day) <= text(entries[i].day);
};

declaration = "account " name:account "\n" where {
    require declared_once: name not in accounts;
    declare accounts[name];
};

transaction = day:date " " r"[A-Z][a-z]+" "\n" postings:posting{2,} "\n" where {
    require balanced: sum([p.cents for p in postings]) == 0;
};

posting = "  " name:account "  " minus:"-"? "$" dollars:r"0|[1-9][0-9]{0,4}" "." fraction:r"[0-9]{2}" "\n" where {
    let cents = (if present(minus) then -1 else 1) * (int(dollars) * 100 + int(fraction));
    require known_account: name in accounts;
    require not_zero: cents != 0;
};

account = ("Assets" | "Expenses" | "Income") r"(:[A-Z][a-z]+)+";
date = r"20[0-9]{2}-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])";
