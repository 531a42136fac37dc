start = entry+ "\0"{1024};
entry = name:name mode:r"0000[0-7]{3}\x00" owners:r"(000[0-7]{4}\x00){2}" size:r"[0-7]{11}" time:r"\x00[0-7]{11}\x00"
        checksum:r"[0-7]{6}" "\0 " rest:rest content:r"[a-z]*" "\0"{-len(content) % 512}
where {
    require size_matches: int(size, 8) == len(content);
    require checksum_matches: int(checksum, 8) == sum(bytes(name ++ mode ++ owners ++ size ++ time ++ rest)) + 256;
};
name = path:r"[a-z]{1,20}" "\0"{100 - len(path)};
rest = "0" "\0"{100} "ustar\000" "\0"{247};
