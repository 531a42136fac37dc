/* Functions for the tests, one for each kind of state. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct link { unsigned kind : 3; signed weight : 5; const short id; struct link *next; };
struct span { size_t size; double *items; };

int sensor(void);
int bias = 3;

int largest(const int *items, int count) {
    int best = 0;
    for (int i = 0; i < count; i++)
        if (items[i] > best) best = items[i];
    return best;
}

struct link *prepended(struct link *list) {
    struct link *head = malloc(sizeof *head);
    head->weight = list && list->kind == 5 ? list->weight : -1;
    head->next = list;
    return head;
}

void halve(struct span *span) {
    for (size_t i = 0; i < span->size; i++) span->items[i] /= 2;
}

int above(int (*scale)(int)) { return scale(sensor()) > bias; }

int erase(const char *text) { return strlen(text) > 2 ? remove(text) : 0; }

int share(int total, int parts) { return total / parts; }
