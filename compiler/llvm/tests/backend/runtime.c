// Just enough runtime for the backend's tests. Each test appends its own `main`.
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

// A miscompiled loop must fail its test instead of hanging it.
__attribute__((constructor)) static void limit_time(void) { alarm(20); }

struct run { char *cursor, *limit; };
struct array { void *type; int32_t length, padding, items[]; };

__thread struct run cilc_allocation_context[33];
unsigned char cilc_cards[1 << 24];
int slow_allocations;

// Also hands out a run of two more cells, so that the next two allocations can be inline.
void *cilc_allocate_object(void *type, size_t size) {
    size_t cell = size < 16 ? 16 : (size + 7) / 8 * 8;
    char *memory = calloc(3, cell);
    if (cell <= 256) cilc_allocation_context[cell / 8] = (struct run){memory + cell, memory + 3 * cell};
    slow_allocations++;
    *(void **)memory = type;
    return memory;
}

void *cilc_allocate_array(void *type, size_t size, uint32_t length) {
    struct array *array = cilc_allocate_object(type, size);
    array->length = length;
    return array;
}

// Reads and clears the card of an address.
int take_card(void *address) {
    unsigned char *card = &cilc_cards[(uint32_t)(uintptr_t)address >> 8], dirty = *card;
    *card = 0;
    return dirty;
}

// A throw is a forced unwind with C's personality, which like ours enters every landing pad.
jmp_buf uncaught;
struct _Unwind_Exception exception;

_Unwind_Reason_Code __gcc_personality_v0(int, _Unwind_Action, uint64_t, struct _Unwind_Exception *, struct _Unwind_Context *);

_Unwind_Reason_Code cilc_personality(int version, _Unwind_Action actions, uint64_t class, struct _Unwind_Exception *thrown,
                                     struct _Unwind_Context *context) {
    return __gcc_personality_v0(version, actions, class, thrown, context);
}

static _Unwind_Reason_Code stop(int version, _Unwind_Action actions, uint64_t class, struct _Unwind_Exception *thrown,
                                struct _Unwind_Context *context, void *unused) {
    if (actions & _UA_END_OF_STACK) longjmp(uncaught, 1);
    return _URC_NO_REASON;
}

void cilc_resume(struct _Unwind_Exception *thrown) { _Unwind_ForcedUnwind(thrown, stop, NULL); }
void mock_throw(void) { cilc_resume(&exception); }
void mock_print(int64_t value) { printf("%ld ", (long)value); }
