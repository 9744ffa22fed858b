#include "credential/login.h"

void logins_put(Buf *out, const Logins *logins)
{
    put_strings(out, &logins->swaps);
    FOR_EACH (file, &logins->files) {
        const char *const texts[] = {file->agent, file->path, file->route, file->stand_in, file->own_dir};
        for (size_t i = 0; i < COUNT(texts); i++)
            put_text(out, texts[i] ? texts[i] : "");
        put_u32(out, file->needs_saved_key);
        put_u32(out, file->is_read_only);
        put_strings(out, &file->own_names);
    }
}

bool logins_get(const Buf *bytes, Logins *logins)
{
    Reader in = reader_of(bytes->data, bytes->size);
    logins->swaps = get_strings(&in);
    while (in.left && !in.failed) {
        LoginFile file = {0};
        const char **const texts[] = {&file.agent, &file.path, &file.route, &file.stand_in, &file.own_dir};
        for (size_t i = 0; i < COUNT(texts); i++)
            *texts[i] = get_text(&in);
        file.needs_saved_key = get_u32(&in);
        file.is_read_only = get_u32(&in);
        file.own_names = get_strings(&in);
        PUSH(&logins->files, file);
    }
    return reader_done(&in);
}
