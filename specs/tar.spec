// POSIX ustar archives: files, directories, links and devices, with sizes, padding and checksums.

use std.binary;

set extension = "tar";
set size = 5000;

// The paths of the members so far.
names paths: ();

start = members:member+ end:rb"\x00*" where {
    /// Two blocks of zeros end the archive.
    require end_marker: len(end) >= 1024;
    /// The archive is a whole number of 512-byte blocks.
    require whole_blocks: len(end) % 512 == 0;
    prefer len(end) <= 2048;
};

// A header of 512 bytes, then the data, padded to whole blocks.
member =
    name:path_field mode:mode uid:id gid:id size:r"[0-7]{11}" size_end:terminator mtime:time
    checksum:r"[0-7]{6}" checksum_end kind:kind rest:ustar_fields
    data:data padding:padding[-len(data) % 512]
where {
    /// A member has a name.
    require name_not_empty: len(name.value) > 0;
    /// The size field is the length of the data.
    require size_matches: int(size, 8) == len(data);
    /// Only files have data: directories, links, devices and FIFOs have none.
    require only_files_have_data: kind.has_data or len(data) == 0;
    /// The checksum is the sum of the header's bytes, with its own field read as eight spaces.
    require header_checksum: int(checksum, 8) ==
        sum(bytes(name ++ mode ++ uid ++ gid ++ size ++ size_end ++ mtime ++ kind ++ rest)) + 8 * 32;

    declare paths[if len(rest.prefix.value) == 0 then text(name.value) else rest.prefix.value ++ "/" ++ name.value];
};

@size(400) data = @2 r"([a-z]{1,9}[ \n])*" | rb"[\x00-\xff]*";

padding[n: int] = fill:(@30 "\0" | rb"[\x01-\xff]"){n} where {
    /// The last block of the data is filled up with zeros.
    require zero_padding: matches(fill, rb"\x00*");
};

// The type flag, and the link name that follows it.
kind =
    @10 (@9 "0" | "\0" | "7") unused[100] where { let has_data = true; }
    | @2 "1" target:path_field where {
        /// A hard link names an earlier member.
        require hard_link_target_exists: target.value in paths;
        let has_data = false;
    }
    | @2 "2" target:path_field where {
        /// A symbolic link has a target.
        require symlink_has_target: len(target.value) > 0;
        let has_data = false;
    }
    // A directory; a character device, a block device or a FIFO.
    | @4 (@3 "5" | r"[346]") unused[100] where { let has_data = false; }
    // The extension headers of pax and GNU tar, whose data is not looked into.
    | @0 r"[xgA-Z]" unused[100] where { let has_data = true; };

ustar_fields = magic user:owner group:owner major:device minor:device prefix:prefix_field unused[12];

// POSIX, and GNU tar's own format.
magic = "ustar\000" | @0 "ustar  \0";

// Text fields are padded with NULs.

path_field = value:path "\0"{100 - len(value)};
prefix_field = value:directory "\0"{155 - len(value)};
owner = value:account "\0"{32 - len(value)};
unused[n: int] = "\0"{n};

path = @0 rb"[\x01-\xff]{0,100}"
     | @20 r"([a-z]{2,8}/){0,2}[a-z]{1,10}(\.(txt|c|bin|md))?"
     | @2 r"[A-Za-zà-ö][a-z0-9 _à-ö\-]{1,20}"
     | r"[a-z]{49}/[a-z]{50}"
     | "";
directory = @0 rb"[\x01-\xff]{0,155}" | @6 "" | r"[a-z]{2,10}(/[a-z]{2,10}){0,3}";
account = @0 rb"[\x01-\xff]{0,32}" | "root" | @2 r"[a-z]{3,8}" | "";

// Numbers are octal, and end in a NUL or a space.

mode = @0 number8 | @3 r"0000(644|755|600)\x00" | r"000[0-7]{4}\x00";
id = @0 number8 | r"000(0000|1750|[0-7]{4})\x00";
device = @0 number8 | @0 rb"\x00{8}" | @4 "0000000\0" | r"00000[0-7]{2}\x00";
time = @0 rb"[ 0-7]{11}[\x00 ]|[\x80\xff][\x00-\xff]{11}" | r"1[0-4][0-7]{9}\x00";
// GNU tar writes a number that is too large for octal in base 256.
number8 = rb"[ 0-7]{6}[\x00 0-7][\x00 ]|\x80[\x00-\xff]{7}";
terminator = @9 "\0" | " ";
checksum_end = @9 "\0 " | " \0";
