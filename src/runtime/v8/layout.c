/* node's V8 exports constants for debuggers, whose names begin with v8dbg_. They give the instance
 * types and some offsets, and survive stripping. The rest is in a table by version. */
#include "layout.h"

#define BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define OPERAND_SCALES 3

struct version {
    int32_t major;
    int32_t minor;
    uint8_t shared_name;
    uint8_t shared_script;
    uint8_t bytecode_positions;
    uint8_t code_data;
    uint8_t code_flags;
    uint8_t code_size;
    uint8_t regexp_kind;
    uint8_t regexp_source;
    bool has_early_position;
    bool has_breakable_bit;
    bool lacks_maglev_positions;
};

static const struct version versions[] = {
    {10, 2, 16, 32, 32, 16, 48, 40, 3, 32, false, false},     /* node 18 */
    {11, 3, 16, 32, 32, 16, 48, 56, 3, 32, false, false},     /* node 20 */
    {12, 4, 16, 32, 24, 8, 48, 52, 3, 32, false, false},      /* node 22 */
    {13, 6, 24, 40, 24, 8, 52, 56, 3, 16, true, false, true}, /* node 24 */
    {14, 1, 24, 40, 24, 8, 52, 56, 3, 16, true, true},        /* node 25 */
    {14, 6, 24, 40, 24, 8, 52, 56, 4, 16, true, true},        /* node 26 */
};

/* The first of its names that the file has counts; or else, unless it is 0, what node 18 has. */
struct constant {
    size_t offset;
    size_t size;
    const char *names[2];
    int32_t fallback;
};

#define FIELD(name) offsetof(struct fg_v8_layout, name), sizeof(((struct fg_v8_layout *)0)->name)

static const struct constant constants[] = {
    {FIELD(first_function_type), {"type_JSFunction__JS_FUNCTION_TYPE"}},
    {FIELD(shared_type), {"type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"}},
    {FIELD(scope_type), {"type_ScopeInfo__SCOPE_INFO_TYPE"}},
    {FIELD(script_type), {"type_Script__SCRIPT_TYPE"}},
    {FIELD(debug_info_type), {"type_DebugInfo__DEBUG_INFO_TYPE"}},
    {FIELD(bytecode_type), {"type_BytecodeArray__BYTECODE_ARRAY_TYPE"}},
    {FIELD(code_type), {"type_Code__CODE_TYPE"}},
    {FIELD(stream_type),
     {"type_InstructionStream__INSTRUCTION_STREAM_TYPE", "type_Code__CODE_TYPE"}},
    {FIELD(regexp_type),
     {"type_IrRegExpData__IR_REG_EXP_DATA_TYPE", "type_JSRegExp__JS_REG_EXP_TYPE"}},
    {FIELD(byte_array_types[0]), {"type_ByteArray__BYTE_ARRAY_TYPE"}},
    {FIELD(byte_array_types[1]),
     {"type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", "type_ByteArray__BYTE_ARRAY_TYPE"}},
    {FIELD(array_types[0]),
     {"type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE", "type_FixedArray__FIXED_ARRAY_TYPE"}},
    {FIELD(array_types[1]),
     {"type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE", "type_FixedArray__FIXED_ARRAY_TYPE"}},
    {FIELD(function_shared), {"class_JSFunction__shared__SharedFunctionInfo"}},
    {FIELD(shared_flags), {"class_SharedFunctionInfo__flags__int"}},
    {FIELD(bytecode_data), {"class_BytecodeArray__data__uintptr_t"}},
    {FIELD(stream_body),
     {"class_InstructionStream__instruction_start__uintptr_t",
      "class_Code__instruction_start__uintptr_t"}},
    {FIELD(literals_index), {"DeoptimizationDataLiteralArrayIndex"}, 2},
    {FIELD(optimization_id_index), {"DeoptimizationDataOptimizationIdIndex"}, 5},
    {FIELD(inlinings_index), {"DeoptimizationDataInliningPositionsIndex"}, 7},
    {FIELD(baseline_kind), {"CodeKindBaseline"}},
    {FIELD(entry_frames[0]), {"frametype_EntryFrame"}},
    {FIELD(entry_frames[1]), {"frametype_ConstructEntryFrame"}},
    {FIELD(internal_frame), {"frametype_InternalFrame"}},
    {FIELD(wasm_frame), {"frametype_WasmFrame"}},
};

/* The instance types of constructors follow that of a plain function. */
#define FUNCTION_TYPE_COUNT 17

struct file {
    struct fg_target *target;
    struct fg_module *module;
};

/* -1 if there is none. */
static int32_t read_integer(struct file file, const char *prefix, const char *name)
{
    FG_AUTO_FREE char *whole = fg_format("%s%s", prefix, name);
    struct fg_named_symbol symbol =
        fg_target_find_symbol(file.target, file.module, whole, FG_EXPORTED_SYMBOLS);
    int32_t value;
    if (symbol.address == 0 || fg_target_read_file(file.target, file.module, symbol.address, &value,
                                                   sizeof(value)) != sizeof(value))
        return -1;
    return value;
}

bool fg_v8_is_in(struct fg_target *target, struct fg_module *module)
{
    return fg_target_find_symbol(target, module, "v8dbg_HeapObjectTag", FG_EXPORTED_SYMBOLS).size >
           0;
}

static bool read_constant(struct file file, const struct constant *constant,
                          struct fg_v8_layout *layout)
{
    int32_t value = read_integer(file, "v8dbg_", constant->names[0]);
    if (value < 0 && constant->names[1])
        value = read_integer(file, "v8dbg_", constant->names[1]);
    if (value < 0 && constant->fallback != 0)
        value = constant->fallback;
    memcpy((char *)layout + constant->offset, &value, constant->size);
    return value >= 0;
}

/* Only lines in Sparkplug's code need these. V8 has a row of sizes for each width of operand. */
static void read_bytecode_sizes(struct file file, struct fg_v8_layout *layout)
{
    struct fg_named_symbol symbol =
        fg_target_find_symbol(file.target, file.module, BYTECODE_SIZES, FG_ALL_SYMBOLS);
    uint8_t sizes[OPERAND_SCALES * FG_V8_MOST_BYTECODES];
    if (symbol.size == 0 || symbol.size > sizeof(sizes) ||
        fg_target_read_file(file.target, file.module, symbol.address, sizes, symbol.size) !=
            symbol.size)
        return;
    size_t count = symbol.size / OPERAND_SCALES;
    for (size_t index = 0; index < count; index++)
        layout->bytecode_sizes[index] =
            (uint8_t)(sizes[index] + 16 * (sizes[count + index] - sizes[index]));
}

static void apply_version(const struct version *version, struct fg_v8_layout *layout)
{
    layout->last_function_type = (uint16_t)(layout->first_function_type + FUNCTION_TYPE_COUNT - 1);
    layout->shared_name = version->shared_name;
    layout->shared_script = version->shared_script;
    layout->bytecode_positions = version->bytecode_positions;
    layout->code_data = version->code_data;
    layout->code_positions = version->code_data + sizeof(uint64_t);
    layout->code_flags = version->code_flags;
    layout->code_size = version->code_size;
    layout->regexp_kind = version->regexp_kind;
    layout->has_regexp_array = version->major < 13;
    layout->regexp_source = version->regexp_source;
    layout->has_early_position = version->has_early_position;
    layout->has_breakable_bit = version->has_breakable_bit;
    layout->lacks_maglev_positions = version->lacks_maglev_positions;
}

char *fg_v8_read_layout(struct fg_target *target, struct fg_module *module, bool wants_lines,
                        struct fg_v8_layout *layout)
{
    struct file file = {target, module};
    int32_t major = read_integer(file, "_ZN2v88internal7Version", "6major_E");
    int32_t minor = read_integer(file, "_ZN2v88internal7Version", "6minor_E");
    const struct version *version = NULL;
    for (size_t index = 0; index < FG_COUNT(versions); index++)
        if (versions[index].major == major && versions[index].minor == minor)
            version = &versions[index];
    if (!version)
        return fg_format(FG_V8_PROBLEM "V8 %d.%d is not "
                                       "that of node 18, 20, 22, 24, 25 or 26",
                         major, minor);
    if (read_integer(file, "v8dbg_", "TaggedSize") != sizeof(uint64_t))
        return fg_duplicate(FG_V8_PROBLEM "its V8 compresses pointers");
    for (size_t index = 0; index < FG_COUNT(constants); index++)
        if (!read_constant(file, &constants[index], layout))
            return fg_format(FG_V8_PROBLEM "its V8 lacks v8dbg_%s", constants[index].names[0]);
    apply_version(version, layout);
    if (wants_lines)
        read_bytecode_sizes(file, layout);
    return NULL;
}
