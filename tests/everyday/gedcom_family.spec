// A GEDCOM family tree: people, then the families that link them.
names people: Person;
type Person = Person(sex: text, born: int);

start = "0 HEAD\n" person+ family* "0 TRLR\n";

person = "0 " id:xref " INDI\n1 NAME " r"[A-Z][a-z]+ /[A-Z][a-z]+/" "\n1 SEX " sex:r"[MF]" "\n1 BIRT\n2 DATE " born:year "\n" ("1 DEAT\n2 DATE " died:year "\n")? where {
    require id_once: id not in people;
    require lifespan: present(died) implies 0 <= int(died) - int(born) <= 120;
    declare people[id] = Person(text(sex), int(born));
};

family = "0 @F" r"[0-9]+" "@ FAM\n1 HUSB " husband:link "\n1 WIFE " wife:link "\n" ("1 CHIL " children:link "\n")* where {
    require spouse_sex: husband.who.sex == "M" and wife.who.sex == "F";
    require born_after_parents: forall c in children: c.who.born > husband.who.born and c.who.born > wife.who.born;
};

link = id:xref where {
    require person_exists: id in people;
    let who = people[id];
};

xref = r"@I[0-9]{1,3}@";
year = r"1[6-9][0-9]{2}";
