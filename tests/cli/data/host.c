#include <pthread.h>
#include <stdio.h>

#include "first.h"

static int32_t visit(first_Point point) { return divide((int32_t)point.X, 2); }

static void *work(void *sum) {
    for (int i = 1; i <= 50; i++)
        *(int *)sum = keep(i);
    return NULL;
}

/* The first calls race, on threads that the runtime has never seen. */
int main(void) {
    pthread_t threads[4];
    int sums[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, &sums[i]);
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        printf("%d ", sums[i]);
    }
    first_Route last = {.Unit = 1};
    first_Route route = {.Start = {.X = 8}, .Stops = {{1, 2, 3}}, .Next = &last, .Visit = visit};
    first_Point end = follow(route, NULL);
    printf("%g %g %d\n", end.X, end.Y, divide(1, 0));
    return 0;
}
