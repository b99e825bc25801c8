/* What V8's walker is told, and what its records mean.
 *
 * The records are not a stack. They name each frame that may be on it, in groups of a function and
 * those inlined into it, innermost first; the last of a group has FG_FRAME_IS_ENTRY. The anchor is
 * an address in generated code, or the frame pointer of an interpreted frame. The native unwinder
 * decides which of them are on the stack. */
#ifndef FG_LANGUAGE_V8_H
#define FG_LANGUAGE_V8_H

#include "fg/language/frames.h"
#include "fg/language/plan.h"

#define FG_V8_MOST_KNOWN_FRAMES 12
#define FG_V8_MOST_BYTECODES 224

struct fg_v8_known_frame {
    uint64_t address;
    uint64_t fp;
};

struct fg_v8_layout {
    /* For a late walk: frames of generated code that the unwinder has found. The rest are zeroed.
     */
    struct fg_v8_known_frame known_frames[FG_V8_MOST_KNOWN_FRAMES];

    /* Instance types. */
    uint16_t first_function_type;
    uint16_t last_function_type;
    uint16_t shared_type;
    uint16_t scope_type;
    uint16_t script_type;
    uint16_t debug_info_type;
    uint16_t bytecode_type;
    uint16_t code_type;
    uint16_t stream_type;
    uint16_t regexp_type; /* of the object that a regular expression's code is passed */
    uint16_t byte_array_types[2];
    uint16_t array_types[2]; /* of deoptimisation data */

    /* Offsets of fields. */
    uint8_t function_shared;
    uint8_t shared_name;
    uint8_t shared_script;
    uint8_t shared_flags;
    uint8_t bytecode_positions;
    uint8_t bytecode_data;
    uint8_t code_data; /* deoptimisation data; or the bytecode, for Sparkplug */
    uint8_t code_positions;
    uint8_t code_flags;
    uint8_t code_size;
    uint8_t stream_body;
    uint8_t regexp_source;

    /* Indexes in deoptimisation data. */
    uint8_t literals_index;
    uint8_t optimization_id_index;
    uint8_t inlinings_index; /* the function's comes just before */

    /* Kinds of code, and types of frame. */
    uint8_t regexp_kind;
    uint8_t baseline_kind; /* those of the optimisers follow */
    uint8_t entry_frames[2];
    uint8_t wasm_frame;
    uint8_t internal_frame;

    uint8_t has_early_position; /* a ScopeInfo has its position before its variables */
    uint8_t has_breakable_bit;  /* in each entry of a table of source positions */
    uint8_t has_regexp_array;
    uint8_t lacks_maglev_positions;
    uint8_t generation; /* a change makes the walker forget what it has read */

    /* For each bytecode: its size, plus 16 for each operand that a prefix widens. */
    uint8_t bytecode_sizes[FG_V8_MOST_BYTECODES];
};

_Static_assert(sizeof(struct fg_v8_layout) <= FG_LAYOUT_SIZE, "it must fit in a plan");

enum {
    FG_V8_IS_VAGUE = FG_FRAME_FIRST_OWN_FLAG,     /* it tells only the kind of code */
    FG_V8_IS_STUB = FG_FRAME_FIRST_OWN_FLAG << 1, /* generated, but from no source */
};

/* The characters of a flat string. */
struct fg_v8_characters {
    uint64_t address;
    uint64_t holder; /* the address of the string that owns them */
    uint32_t holder_length;
    uint32_t length;
    uint32_t width; /* 1 or 2; 0 if they could not be found */
    uint32_t unused;
};

#define FG_V8_STRING_LENGTH 12 /* the offset of that field */
#define FG_V8_NO_POSITION UINT32_MAX

/* Both count from 1, but a script may be given any offsets. Zeroed is unknown. */
struct fg_v8_line {
    int32_t line;
    int32_t column;
};

/* A function's record has this in place of a file, and its name lacks the line and column.
 * Positions count characters in the source. */
struct fg_v8_place {
    struct fg_v8_characters source;
    uint32_t script_id;
    int32_t line_offset; /* of the script, within a larger text */
    int32_t column_offset;
    uint32_t path_start; /* within the name */
    uint32_t start;      /* of the function */
    uint32_t position;   /* of what it is running, if lines are wanted */
    struct fg_v8_line start_line;
    struct fg_v8_line position_line;
};

/* Relative to the frame pointer, in words. A frame that is not a function's has its type, doubled,
 * in place of a context. */
enum {
    FG_V8_CONTEXT_SLOT = -1,
    FG_V8_FUNCTION_SLOT = -2,
    FG_V8_BYTECODE_SLOT = -4,
    FG_V8_OFFSET_SLOT = -5,
};

/* Zeroed is the start of a source. */
struct fg_v8_line_count {
    uint32_t position;
    uint32_t line; /* from 0 */
    uint32_t line_start;
    uint32_t previous; /* the character before `position` */
};

/* A line ends at LF, CR, CR LF, or Unicode's line or paragraph separator. */
static inline void fg_v8_count_character(struct fg_v8_line_count *count, const unsigned char *bytes,
                                         uint32_t width)
{
    uint32_t character = width == 1 ? bytes[0] : (uint32_t)(bytes[0] | bytes[1] << 8);
    count->position++;
    if (character == '\n' || character == '\r' || (character | 1) == 0x2029) {
        count->line += character != '\n' || count->previous != '\r';
        count->line_start = count->position;
    }
    count->previous = character;
}

/* `line` and `column` count from 0, within the script. */
static inline struct fg_v8_line fg_v8_line_at(const struct fg_v8_place *place, uint32_t line,
                                              uint32_t column)
{
    return (struct fg_v8_line){
        (int32_t)(line + 1 + (uint32_t)place->line_offset),
        (int32_t)(column + 1 + (line == 0 ? (uint32_t)place->column_offset : 0)),
    };
}

#endif
