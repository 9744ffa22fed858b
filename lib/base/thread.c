#include "base/thread.h"

#include <errno.h>

enum { STACK_BYTES = 512 * 1024 };

bool thread_start(pthread_t *thread, void *(*work)(void *), void *argument)
{
    pthread_attr_t options;
    pthread_t unjoined;
    int problem = pthread_attr_init(&options);
    if (!problem) {
        problem = pthread_attr_setstacksize(&options, STACK_BYTES);
        if (!problem && !thread)
            problem = pthread_attr_setdetachstate(&options, PTHREAD_CREATE_DETACHED);
        if (!problem)
            problem = pthread_create(thread ? thread : &unjoined, &options, work, argument);
        pthread_attr_destroy(&options);
    }
    errno = problem;
    return !problem;
}
