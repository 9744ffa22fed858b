/* Has `inspect` parse a settings file for a process that must not. */
#include "base/helper.h"
#include "base/inspect_request.h"
#include "pointers/watch.h"

bool ask_for_commands(const char *watch, Strings *commands)
{
    AUTO_BUF Buf message = {0};
    put_u32(&message, INSPECT_COMMANDS);
    put_text(&message, watch);
    Helper helper = {0};
    Error unused;
    helper_ask(&helper, "inspect", &message);
    if (!helper_receive(&helper, &message, &unused))
        return false;
    helper_end(&helper);
    Reader in = reader_of(message.data, message.size);
    const bool is_whole = get_u32(&in);
    *commands = get_strings(&in);
    return is_whole && reader_done(&in);
}
