#include <stdio.h>

#ifdef WORDS_STATIC
#include "words_static.h"
#else
#include "words.h"
#endif

int main(void) {
    printf("%d words\n", words_count((uint8_t *)"one two three"));
    return 0;
}
