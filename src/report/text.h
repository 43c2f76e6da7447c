#pragma once

#include "report/entry.h"
#include "report/terminal.h"

namespace syncprove::report {

/// Findings, then what `explain` or `opt` has to say, then the verdicts. The wording is for people and may change.
std::string render_text(const std::vector<Entry>& entries, bool colour);

void render_explanation(Terminal& out, const Entry& entry, const edit::Explanation& explanation);
void render_edits(Terminal& out, const Entry& entry, const std::vector<edit::SyncNote>& edits);

}  // namespace syncprove::report
