#include "report/writer.h"

#include "report/html.h"
#include "report/json.h"
#include "report/sarif.h"
#include "report/text.h"

namespace syncprove::report {
namespace {

class WholeWriter : public Writer {
 public:
  explicit WholeWriter(std::string (*render)(const Report&)) : render_(render) {}

  std::string finish(const Report& report) override { return render_(report); }

 private:
  std::string (*render_)(const Report&);
};

}  // namespace

std::unique_ptr<Writer> make_writer(const Presentation& presentation) {
  switch (presentation.format) {
    case Format::Json: return make_json_writer();
    case Format::Sarif: return std::make_unique<WholeWriter>(render_sarif);
    case Format::Html: return std::make_unique<WholeWriter>(render_html);
    default: return make_text_writer(presentation);
  }
}

std::string render(const Report& report, const Presentation& presentation) {
  const std::unique_ptr<Writer> writer = make_writer(presentation);
  std::string text;
  for (const Entry& entry : report.entries) text += writer->add(entry, report.entries.size() == 1);
  text += writer->add(report.unchecked);
  text += writer->finish(report);
  return text;
}

}  // namespace syncprove::report
