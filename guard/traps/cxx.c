/* Traps for the C++ library, under the names of the Itanium ABI. */
#include "guard/traps/trap.h"

/* libstdc++'s operators call malloc and free, but those of jemalloc, tcmalloc and the sanitizers do not. An alignment
 * is passed as a size_t, and std::nothrow as a pointer. */
#define NEW(name, parameters, arguments) \
    TRAP_AS("operator new", true, TRAP_ALLOCATES, void *, name, parameters, arguments)
#define DELETE(name, parameters, arguments) \
    TRAP_AS("operator delete", memory != NULL, TRAP_FREES, void, name, parameters, arguments)

/* `a` is for the forms with [], and `w` and `l` for those without. */
#define OPERATORS(new, delete)                                                                      \
    NEW(_Zn##new##m, (size_t size), (size))                                                         \
    NEW(_Zn##new##mRKSt9nothrow_t, (size_t size, const void *tag), (size, tag))                     \
    NEW(_Zn##new##mSt11align_val_t, (size_t size, size_t alignment), (size, alignment))             \
    NEW(_Zn##new##mSt11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, const void *tag), \
        (size, alignment, tag))                                                                     \
    DELETE(_Zd##delete##Pv, (void *memory), (memory))                                               \
    DELETE(_Zd##delete##Pvm, (void *memory, size_t size), (memory, size))                           \
    DELETE(_Zd##delete##PvSt11align_val_t, (void *memory, size_t alignment), (memory, alignment))   \
    DELETE(_Zd##delete##PvmSt11align_val_t, (void *memory, size_t size, size_t alignment), (memory, size, alignment))

OPERATORS(w, l)
OPERATORS(a, a)

extern const char std_cout[] __asm__("_ZSt4cout");
extern const char std_cerr[] __asm__("_ZSt4cerr");
extern const char std_clog[] __asm__("_ZSt4clog");
extern const void *const ofstream_vtable[] __asm__("_ZTVSt14basic_ofstreamIcSt11char_traitsIcEE");

enum {
    VTABLE_HEAD = 3 /* an object points past these entries: the virtual base's offset, its own, and its type_info */
};

static const char *name_of_stream(const void *stream)
{
    if (stream == std_cout)
        return "std::cout";
    if (stream == std_cerr)
        return "std::cerr";
    if (stream == std_clog)
        return "std::clog";
    return *(const void *const *)stream == &ofstream_vtable[VTABLE_HEAD] ? "std::ofstream" : NULL;
}

/* Every output to a stream begins by constructing a std::ostream::sentry. A stream with a buffer of its own calls
 * nothing else until that is full, which a short test might never see. */
/* clang-format off */
TRAP_AS(name_of_stream(stream), name_of_stream(stream) != NULL, TRAP_BLOCKS, void, _ZNSo6sentryC1ERSo,
        (void *sentry, void *stream), (sentry, stream))
/* clang-format on */
