#pragma once

#include "report/terminal.h"
#include "report/writer.h"

namespace syncprove::report {

/// The wording is for people and may change.
std::unique_ptr<Writer> make_text_writer(const Presentation& presentation);

/// For a build log: what is wrong with the kernels, and a line that counts those of each module.
std::string render_findings(const Report& report, bool colour);
std::string render_tallies(const Report& report);

void render_finding(Terminal& out, const Entry& entry, const diagnose::Finding& finding);
void render_explanation(Terminal& out, const Entry& entry, const edit::Explanation& explanation);
void render_roles(Terminal& out, const Entry& entry, const edit::RoleMap& map);
void render_restructurings(Terminal& out, const Entry& entry);
void render_machine_code(Terminal& out, const Entry& entry);
void render_edits(Terminal& out, const Entry& entry, const std::vector<edit::SyncNote>& edits);

}  // namespace syncprove::report
