// A SAT problem in DIMACS CNF.
start = comment* "p cnf " vars:positive " " total:positive "\n" clauses:clause[int(vars)]+ where {
    require clause_count: count(clauses) == int(total);
    require last_variable_used: max([l.variable for l in self..literal]) >= int(vars);
};

clause[vars: int] = (literals:literal[vars] " ")+ "0\n" where {
    require no_repeated_variable: distinct([l.variable for l in literals]);
};

literal[vars: int] = "-"? n:positive where {
    let variable = int(n);
    require variable_in_range: variable <= vars;
};

comment = r"c [a-z ]*\n";
positive = r"[1-9][0-9]*";
