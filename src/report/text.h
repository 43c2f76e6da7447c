#pragma once

#include "report/entry.h"
#include "report/terminal.h"

namespace syncprove::report {

/// Findings, then what `explain` or `opt` has to say, then the verdicts. The wording is for people and may change.
std::string render_text(const std::vector<Entry>& entries, bool colour);

/// For a build log: what is wrong with the kernels of one module, and a line that counts them.
std::string render_findings(const std::vector<Entry>& entries, bool colour);
std::string render_tally(const std::vector<Entry>& entries);

void render_explanation(Terminal& out, const Entry& entry, const edit::Explanation& explanation);
void render_roles(Terminal& out, const Entry& entry, const edit::RoleMap& map);
void render_restructurings(Terminal& out, const Entry& entry);
void render_machine_code(Terminal& out, const Entry& entry);
void render_edits(Terminal& out, const Entry& entry, const std::vector<edit::SyncNote>& edits);

}  // namespace syncprove::report
