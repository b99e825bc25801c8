/* Looks up lines in the line table of a unit.
 *
 * A linker that folds functions leaves a sequence of rows for each, all at the same addresses, and
 * libdw sorts them into one list. A row is then taken only if it lies in the source of the function
 * in question: between its first line and that of the next function in its file. */
#include "dwarf_lines.h"

#include <dwarf.h>

struct fg_function fg_line_of(const char *path, uint64_t line)
{
    if (!path || line == 0)
        return (struct fg_function){0};
    return (struct fg_function){
        .file = fg_span_base_name(fg_span_of(path)).bytes,
        .line = (unsigned)line,
    };
}

struct row {
    uint64_t address;
    const char *path;
    uint64_t line;
    bool ends_sequence;
};

/* Zeroed is empty. */
struct table {
    Dwarf_Lines *lines;
    size_t count;
    Dwarf_Files *files;
};

static struct table table_of(Dwarf_Die *root)
{
    struct table table = {0};
    if (dwarf_getsrclines(root, &table.lines, &table.count) == 0 &&
        dwarf_getsrcfiles(root, &table.files, NULL) == 0)
        return table;

    /* Before DWARF 5, libdw takes a skeleton that has children for a split unit, which has no lines
     * of its own. clang writes such skeletons with -fsplit-dwarf-inlining. */
    Dwarf_CU *unit = root->cu;
    Dwarf_Off next;
    if (dwarf_hasattr(root, DW_AT_GNU_dwo_name) && dwarf_hasattr(root, DW_AT_stmt_list) &&
        dwarf_next_lines(dwarf_cu_getdwarf(unit), fg_dwarf_number(root, DW_AT_stmt_list), &next,
                         &unit, &table.files, NULL, &table.lines, &table.count) == 0)
        return table;
    return (struct table){0};
}

/* The table for the entries of `unit`. */
static struct table table_for(struct fg_scopes *scopes, Dwarf_CU *unit)
{
    Dwarf_Die root;
    return fg_scopes_line_root(scopes, unit, &root) ? table_of(&root) : (struct table){0};
}

/* Zeros if `index` is out of bounds. */
static struct row row_at(struct table table, size_t index)
{
    Dwarf_Line *line = index < table.count ? dwarf_onesrcline(table.lines, index) : NULL;
    struct row row = {0};
    int number;
    if (line && dwarf_lineno(line, &number) == 0) {
        row = (struct row){.path = dwarf_linesrc(line, NULL, NULL), .line = (uint64_t)number};
        dwarf_lineaddr(line, &row.address);
        dwarf_lineendsequence(line, &row.ends_sequence);
    }
    return row;
}

/* How many rows are at or before `address`. */
static size_t rank_of(struct table table, uint64_t address)
{
    size_t low = 0;
    for (size_t high = table.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (row_at(table, middle).address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct fg_function line_at(struct table table, uint64_t address)
{
    struct row row = row_at(table, rank_of(table, address) - 1);
    return fg_line_of(row.ends_sequence ? NULL : row.path, row.line);
}

struct fg_function fg_line_of_address(struct fg_scopes *scopes, uint64_t address)
{
    Dwarf_Die *root = fg_scopes_root(scopes, address);
    return root ? line_at(table_of(root), address) : (struct fg_function){0};
}

/* The file's number is one in the table of the unit that has the attribute. */
static const char *path_of(struct fg_scopes *scopes, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_CU *unit = entry->cu;
    if (dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) == 0)
        unit = attribute.cu;
    return dwarf_filesrc(table_for(scopes, unit).files, number, NULL, NULL);
}

struct fg_function fg_line_of_call(struct fg_scopes *scopes, Dwarf_Die *call)
{
    return fg_line_of(path_of(scopes, call, DW_AT_call_file),
                      fg_dwarf_number(call, DW_AT_call_line));
}

static bool is_same_path(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* The line at which the next function in the file of `entry` starts. */
static uint64_t line_after(struct fg_scopes *scopes, Dwarf_Die *entry)
{
    Dwarf_Die declaration = fg_declaration_of(*entry);
    struct fg_map_entry *known = fg_map_put(&scopes->lines_after, (uintptr_t)declaration.addr);
    if (known->number != 0)
        return known->number;

    const char *path = path_of(scopes, entry, DW_AT_decl_file);
    uint64_t first = fg_dwarf_number(entry, DW_AT_decl_line);
    known->number = UINT64_MAX;
    for (struct fg_dwarf_scope *scope = NULL;
         (scope = fg_scopes_next_definition(scopes, &declaration, scope));) {
        uint64_t line = fg_dwarf_number(&scope->entry, DW_AT_decl_line);
        if (line > first && line < known->number &&
            is_same_path(path, path_of(scopes, &scope->entry, DW_AT_decl_file)))
            known->number = line;
    }
    return known->number;
}

struct fg_function fg_line_of_folded(struct fg_scopes *scopes, uint64_t address, uint64_t end,
                                     Dwarf_Die *entry, bool has_code)
{
    struct table table = table_for(scopes, entry->cu);
    size_t rank = rank_of(table, address);
    size_t sequences = 0;
    for (size_t i = rank_of(table, end); i > rank; i--)
        sequences += row_at(table, i - 1).ends_sequence;
    if (has_code && sequences <= 1)
        return line_at(table, address);

    const char *path = path_of(scopes, entry, DW_AT_decl_file);
    uint64_t first = fg_dwarf_number(entry, DW_AT_decl_line);
    uint64_t nearest = row_at(table, rank - 1).address;
    while (rank-- > 0) {
        struct row row = row_at(table, rank);
        if (row.address != nearest || row.ends_sequence)
            break;
        if (is_same_path(path, row.path) && row.line >= first &&
            row.line < line_after(scopes, entry))
            return fg_line_of(row.path, row.line);
    }
    return (struct fg_function){0};
}
