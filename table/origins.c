/* The notes of where a table's fields came from. */
#include "table/origins.h"

enum tct_status origins_add(struct origins *origins, struct origin origin, struct tct_error *error)
{
    if (origins->count == origins->room) {
        const size_t room = 2 * origins->room + 64;
        struct origin *each = reallocarray(origins->each, room, sizeof *each);
        if (!each)
            return FAIL_NO_MEMORY(error);
        origins->each = each;
        origins->room = room;
    }
    origins->each[origins->count++] = origin;
    return TCT_OK;
}

static const char *before_move(const struct origin *move, const char *field)
{
    const size_t offset = (uintptr_t)field - (uintptr_t)move->field;
    return offset < move->moved_bytes ? move->moved_from + offset : field;
}

/* The latest note wins. It is from the layer whose value is in effect; and a struct shares its address with its first
 * field, which is the more exact. Notes from before a move know a field by its address at that time. */
const struct origin *origins_find(const struct origins *origins, const struct complaint *complaint)
{
    const char *field = complaint->field;
    const char *rival = complaint->rival;
    for (size_t i = origins->count; i-- > 0;) {
        const struct origin *origin = &origins->each[i];
        if (origin->moved_from) {
            field = before_move(origin, field);
            rival = before_move(origin, rival);
        } else if (origin->field == field || origin->field == rival) {
            return origin;
        }
    }
    return NULL;
}
