/* Records that this run can write its directories, and afterwards which pointers it left there. */
#include "launch/steps.h"

void pointers_start(Launch *launch)
{
    writer_begin(&launch->writer, launch->spec->run_id, &launch->spec->writable);
}

void pointers_finish(Launch *launch)
{
    writer_end(&launch->writer);
}
