/* Keeps track of the heap, and writes down what can be reached in it. */

typedef __SIZE_TYPE__ harness_size;
typedef void harness_viewer(const void *);

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HARNESS_POISONS
#endif
#endif
#if defined(HARNESS_POISONS) || defined(__SANITIZE_ADDRESS__)
void harness_poison(const volatile void *, harness_size) __asm__("__asan_poison_memory_region");
#else
#define harness_poison(start, size) ((void)0)
#endif

enum { HARNESS_BLOCKS = 4096, HARNESS_LARGEST = 1 << 26, HARNESS_TEXT = 4000 };

static struct harness_block {
    char *start;
    harness_size size;
    int is_freed, is_given, number;
} harness_blocks[HARNESS_BLOCKS];
static int harness_count, harness_seen;

/* The record. What does not fit goes into its hash. */
char harness_text[HARNESS_TEXT + 40];
static harness_size harness_length;
static unsigned long long harness_hash;

static struct harness_block *harness_find(const void *pointer) {
    int i;
    for (i = harness_count - 1; i >= 0; i--)
        if ((harness_size)pointer - (harness_size)harness_blocks[i].start <= harness_blocks[i].size)
            return &harness_blocks[i];
    return 0;
}

/* Memory is cleared, and never used again, so that every run sees the same. */
void *harness_calloc(harness_size count, harness_size size) {
    struct harness_block *block = &harness_blocks[harness_count];
    if (harness_count == HARNESS_BLOCKS || (size && count > HARNESS_LARGEST / size)) return 0;
    harness_count++;
    block->size = count * size;
    block->start = __builtin_calloc(block->size ? block->size : 1, 1);
    if (!block->size) harness_poison(block->start, 1);
    return block->start;
}

void *harness_malloc(harness_size size) { return harness_calloc(size, 1); }

void harness_free(void *pointer) {
    struct harness_block *block = harness_find(pointer);
    if (!pointer) return;
    if (!block || block->start != pointer || block->is_freed) __builtin_abort();
    block->is_freed = 1;
    harness_poison(pointer, block->size);
}

void *harness_realloc(void *old, harness_size size) {
    struct harness_block *block = harness_find(old);
    void *moved = harness_malloc(size);
    if (!moved) return 0;
    if (block) __builtin_memcpy(moved, old, block->size < size ? block->size : size);
    harness_free(old);
    return moved;
}

char *harness_strndup(const char *text, harness_size most) {
    harness_size length = 0;
    char *copy;
    while (length < most && text[length]) length++;
    copy = harness_malloc(length + 1);
    return copy ? __builtin_memcpy(copy, text, length) : 0;
}

char *harness_strdup(const char *text) { return harness_strndup(text, (harness_size)-1); }

/* An object of the initial state. */
void *harness_new(harness_size count, harness_size size) {
    harness_blocks[harness_count].is_given = 1;
    return harness_calloc(count, size);
}

/* Which of a stub's results is next. They start over when they run out. */
harness_size harness_next(const void *results, harness_size size, harness_size *calls) {
    return (*calls)++ % (harness_find(results)->size / size);
}

void harness_say(const char *text) {
    for (; *text; text++)
        if (harness_length < HARNESS_TEXT) harness_text[harness_length++] = *text;
        else harness_hash = (harness_hash ^ (unsigned char)*text) * 1099511628211ULL + 1;
}

void harness_unsigned(unsigned long long n) {
    char digits[22] = {0}, *first = digits + 21;
    do *--first = (char)('0' + n % 10);
    while (n /= 10);
    *--first = ' ';
    harness_say(first);
}

void harness_signed(long long n) {
    if (n < 0) harness_say(" minus");
    harness_unsigned(n < 0 ? 0 - (unsigned long long)n : (unsigned long long)n);
}

void harness_real(double x) {
    char digits[40] = " nan";
    if (x == x) __builtin_snprintf(digits, sizeof digits, " %.17g", x);
    harness_say(digits);
}

/* Blocks are numbered as they are first reached, so addresses do not matter. Without `view`, the
   type of what it points at is not known: only a block that was given as bytes is looked into. */
void harness_pointer(const void *pointer, harness_size size, harness_viewer *view, int is_text) {
    struct harness_block *block = harness_find(pointer);
    const char *text = pointer;
    harness_size at;
    if (!block) {
        harness_say(pointer ? " elsewhere" : " null");
        for (; is_text && text && *text; text++) harness_unsigned((unsigned char)*text);
        return;
    }
    at = (harness_size)(text - block->start);
    harness_say(block->is_freed ? " freed" : " block");
    harness_unsigned(block->number ? block->number : harness_seen + 1);
    if (at) harness_say(" at");
    if (at) harness_unsigned(at);
    if (block->number) return;
    block->number = ++harness_seen;
    if (block->is_freed || (!view && !block->is_given)) return;
    harness_say(" [");
    for (at %= size; at + size <= block->size; at += size)
        if (view) view(block->start + at);
        else harness_unsigned((unsigned char)block->start[at]);
    harness_say(" ]");
}

void harness_end(void) {
    if (harness_hash) __builtin_snprintf(harness_text + harness_length, 40, " ... %llx", harness_hash);
}

/* Only a driver has this. It does without printf, which the file may have as a stub. */
int harness_print(int descriptor, const char *format, ...) __asm__("dprintf");
static __inline__ __attribute__((unused)) int harness_check(const char *recorded) {
    if (__builtin_strcmp(harness_text, recorded) == 0) return 0;
    harness_print(1, "recorded:%s\nfound:%s\n", recorded, harness_text);
    return 1;
}
