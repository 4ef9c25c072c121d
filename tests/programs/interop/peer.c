// The native side of the programs in this directory.
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uchar.h>

static char *format(const char *pattern, ...) {
    char *text = malloc(512);
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(text, 512, pattern, arguments);
    va_end(arguments);
    return text;
}

intptr_t same(intptr_t value) { return value; }
void store(intptr_t *to, intptr_t value) { *to = value; }
void copy(void *to, const void *from, int size) { memcpy(to, from, size); }
int fail(int error) { errno = error; return -1; }
int status(int code, int *result) { *result = 42; return code; }
int status_text(char **result) { *result = format("fine"); return 1; }

char *hex(const unsigned char *bytes, int size) {
    char *text = format(bytes ? "" : "null");
    for (int i = 0; bytes && i < size; i++) sprintf(text + 2 * i, "%02x", bytes[i]);
    return text;
}

void exclaim(char **text) { char *old = *text; *text = format("%s!", old ? old : "nothing"); free(old); }
char16_t *wide_text(void) { return memcpy(malloc(8), u"añb", 8); }
void append(char *buffer) { strcat(buffer, "+é"); }
void append_wide(char16_t *buffer) { while (*buffer) buffer++; memcpy(buffer, u"+é", 6); }
char *join(char **words) { return format("%s/%s/%s", words[0], words[1] ? words[1] : "null", words[2]); }
void replace_first(char **words) { free(words[0]); words[0] = format("new"); }
void squares(int **items, int *count) {
    free(*items);
    *items = malloc(4 * sizeof(int));
    for (int i = 0; i < 4; i++) (*items)[i] = (i + 1) * (i + 1);
    *count = 3;
}

// Structs of every System V class. Each function passes its struct on to a callback, between two other arguments.
typedef struct { int8_t a, b, c; } Bytes;
typedef struct { float x, y, z; } Floats;
typedef struct { int32_t i; float f; double d; } IntThenDouble;
typedef struct { double d; int64_t l; } DoubleThenLong;
typedef struct { int64_t a, b; } Longs;
typedef struct { double a, b; } Doubles;
typedef struct { int64_t a; double b; int32_t c; } Large;
typedef struct __attribute__((packed)) { int8_t a; int32_t b; } Packed;
typedef union { float f; int32_t i; } Union;
typedef struct { float items[4]; } Buffer;
typedef struct { int32_t flag; float f; double d; } Flagged;
typedef struct { char *name; char code[6]; int16_t pair[2]; uint8_t flag; Flagged inner; } Person;

#define RELAY(T, change) \
    T relay_##T(int before, T value, double after, T (*next)(int, T, double)) { \
        change; \
        value = next(before + 1, value, after + 1); \
        change; \
        return value; \
    }
RELAY(Bytes, (value.a++, value.c--))
RELAY(Floats, (value.x += value.y, value.z *= 2))
RELAY(IntThenDouble, (value.i++, value.d += value.f))
RELAY(DoubleThenLong, (value.d /= 2, value.l++))
RELAY(Large, (value.a++, value.b += value.c))
RELAY(Packed, value.b += value.a)
RELAY(Union, value.f *= 2)
RELAY(Buffer, value.items[3] += value.items[0])
RELAY(Flagged, (value.flag = !value.flag, value.d += value.f))

// A struct that does not fit the remaining registers goes to the stack, and later arguments still take those registers.
#define INTEGERS long, long, long, long, long, Longs, long, DoubleThenLong, signed char
#define FLOATS double, double, double, double, double, double, double, Doubles, float, IntThenDouble, float
char *crowd_integers(long a, long b, long c, long d, long e, Longs f, long g, DoubleThenLong h, signed char i) {
    return format("%ld %ld,%ld %ld %g,%ld %d", a + b + c + d + e, f.a, f.b, g, h.d, h.l, i);
}
char *crowd_floats(double a, double b, double c, double d, double e, double f, double g, Doubles h, float i, IntThenDouble j, float k) {
    return format("%g %g,%g %g %d,%g,%g %g", a + b + c + d + e + f + g, h.a, h.b, i, j.i, j.f, j.d, k);
}
Large crowd_result(long a, long b, long c, long d, Longs e, long f) { return (Large){a + b + c + d, e.a - e.b, f}; }
void call_crowded(void (*integers)(INTEGERS), void (*floats)(FLOATS)) {
    integers(1, 2, 3, 4, 5, (Longs){6, 7}, 8, (DoubleThenLong){9.5, 10}, -11);
    floats(1, 2, 3, 4, 5, 6, 7, (Doubles){8, 9}, 10, (IntThenDouble){11, 12, 13}, 14);
}

char *describe(Person person) {
    return format("%s %s %d,%d %d %d,%g", person.name, person.code, person.pair[0], person.pair[1], person.flag, person.inner.flag, person.inner.d);
}
void promote(Person *person) {
    exclaim(&person->name);
    memcpy(person->code, "FULL!!", 6);
    person->pair[1]++, person->flag = 2, person->inner.d++;
}

// Calls in the other direction.
char *call_with_text(char *(*callback)(const char *, const char16_t *, int, char)) { return callback("uñ", u"deux", 7, 'c'); }
char *call_with_references(void (*callback)(char **, int *, Person *, char *)) {
    char *text = format("old"), buffer[16] = "buf";
    int flag = 0;
    Person person = {format("Ann"), "A", {1, 2}, 1, {0, 0, 3}};
    callback(&text, &flag, &person, buffer);
    return format("%s %d %s %s", text, flag, describe(person), buffer);
}
int call_with_arrays(void (*callback)(int *, int, const char **, int *)) {
    int items[] = {1, 2, 3}, other[] = {7, 8};
    callback(items, 3, (const char *[]){"a", "b"}, other);
    return items[0] * 100 + items[2] * 10 + other[0];
}

typedef struct { int (*function)(int); int value; } Job;
void *work(void *argument) {
    Job *job = argument;
    for (int i = 0; i < 50; i++) job->value = job->function(job->value);
    return NULL;
}
int on_threads(int (*function)(int)) {
    pthread_t threads[3];
    Job jobs[3];
    int sum = 0;
    for (int i = 0; i < 3; i++) jobs[i] = (Job){function, i}, pthread_create(&threads[i], NULL, work, &jobs[i]);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL), sum += jobs[i].value;
    return sum;
}
