/* Runs the file `request` in a child process for each line that it reads. It answers with a line:
   the child's status, and the edges that it took. The child writes the files `report` and `record`. */

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_OBJECTS = 4096, MOST_STEPS = 3000000, MOST_SECONDS = 10, RETURNED = 77 };

extern void *const harness_variables[], *const harness_stubs[];
extern void (*const harness_calls[])(void);
extern char harness_text[];
void *harness_new(size_t count, size_t size);
int write_profile(void) __asm__("__llvm_profile_write_file");
void reset_profile(void) __asm__("__llvm_profile_reset_counters");
void number_edges(uint32_t *first, const uint32_t *end) __asm__("__sanitizer_cov_trace_pc_guard_init");
void take_edge(const uint32_t *edge) __asm__("__sanitizer_cov_trace_pc_guard");

static uint32_t edges;
static unsigned char *taken;
static long steps;
/* The function is running, and not the code around it. */
int harness_is_inside;

void number_edges(uint32_t *first, const uint32_t *end) {
    for (; first < end && !*first; first++) *first = ++edges;
}

/* Steps are counted, so that a busy machine does not change which inputs end. */
void take_edge(const uint32_t *edge) {
    if (!harness_is_inside) return;
    taken[*edge] = 1;
    if (++steps < MOST_STEPS) return;
    fputs("timeout: it did not end within 3,000,000 branches\n", stderr);
    _exit(1);
}

static uint64_t next(FILE *request) {
    uint64_t word = 0;
    if (fread(&word, sizeof word, 1, request) != 1) _exit(2);
    return word;
}

static void store(char *object, uint64_t offset, uint64_t width, uint64_t value) {
    for (uint64_t bit = 0; bit < width; bit++)
        object[(offset + bit) / 8] |= (char)((value >> bit & 1) << (offset + bit) % 8);
}

static void run(void) {
    static char *objects[MOST_OBJECTS];
    FILE *request = fopen("request", "rb"), *record = fopen("record", "w");
    if (!request || !record) _exit(2);
    uint64_t function = next(request), is_profiled = next(request), count = next(request);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t variable = next(request), size = next(request);
        objects[i] = variable ? harness_variables[variable - 1] : harness_new(size, 1);
        for (uint64_t at = 0; variable && at < size; at++) objects[i][at] = 0;
        fprintf(record, "%p ", (void *)objects[i]);
    }
    fputs("\n", record);
    fflush(record);
    for (count = next(request); count > 0; count--) {
        uint64_t object = next(request), offset = next(request), width = next(request);
        uint64_t kind = next(request), value = next(request);
        if (kind == 1) value = (uintptr_t)objects[value] + next(request);
        if (kind == 2) value = (uintptr_t)harness_stubs[value];
        store(objects[object], offset, width, value);
    }
    reset_profile();
    harness_calls[function]();
    fputs(harness_text, record);
    fflush(record);
    if (is_profiled) write_profile();
    _exit(RETURNED);
}

int main(void) {
    taken = mmap(NULL, edges + 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (taken == MAP_FAILED) return 2;
    while (getchar() != EOF) {
        int status = 0;
        if (fork() == 0) {
            dup2(open("/dev/null", O_RDWR), STDIN_FILENO);
            dup2(STDIN_FILENO, STDOUT_FILENO);
            dup2(open("report", O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
            alarm(MOST_SECONDS);
            run();
        }
        if (wait(&status) < 0) return 2;
        printf("%d", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
        for (uint32_t edge = 1; edge <= edges; edge++) {
            if (taken[edge]) printf(" %u", edge);
            taken[edge] = 0;
        }
        puts("");
        fflush(stdout);
    }
    _exit(0);
}
