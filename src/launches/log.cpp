#include "launches/log.h"

#include <charconv>
#include <fstream>
#include <iomanip>

#include "recorder/protocol.h"

namespace syncprove::launches {
namespace {

std::string read_text(std::istream& in) {
  std::string text;
  in >> std::quoted(text);
  return text;
}

ir::Shape read_extents(std::istream& in) {
  ir::Shape shape;
  for (uint32_t& extent : shape.extent) in >> extent;
  return shape;
}

ir::ParameterField read_place(std::istream& in) {
  ir::ParameterField field;
  in >> field.first >> field.second;
  return field;
}

std::string read_bytes(std::istream& in) {
  const std::string digits = read_text(in);
  std::string bytes(digits.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i)
    std::from_chars(&digits[2 * i + 1], &digits[2 * i + 3], reinterpret_cast<unsigned char&>(bytes[i]), 16);
  return bytes;
}

template <class ReadItem>
void read_list(std::istream& in, ReadItem read_item) {
  size_t count = 0;
  for (in >> count; count > 0 && in; --count) read_item();
}

std::map<ir::ParameterField, Sighting::Address> read_addresses(std::istream& in) {
  std::map<ir::ParameterField, Sighting::Address> addresses;
  read_list(in, [&] {
    Sighting::Address& address = addresses[read_place(in)];
    in >> address.allocation >> address.pointer >> address.ended;
  });
  return addresses;
}

void read_launch(std::istream& in, Log& log) {
  Residence residence{read_text(in)};
  const std::string file = read_text(in), kernel = read_text(in);
  in >> residence.device >> residence.ptx_version;
  Sighting seen{read_extents(in), read_extents(in), read_extents(in)};
  if (seen.cluster->threads() == 0) seen.cluster.reset();
  in >> seen.shared_bytes >> seen.is_cooperative;
  seen.predecessor = read_text(in);
  read_list(in, [&] { seen.arguments.push_back(read_bytes(in)); });
  seen.addresses = read_addresses(in);
  read_list(in, [&] { in >> seen.boxes[read_place(in)]; });
  read_list(in, [&] {
    if (uint32_t bytes = 0; in >> bytes) seen.uploaded_boxes.insert(bytes);
  });
  read_list(in, [&] {
    Sighting::Earlier& earlier = seen.earlier.emplace(Sighting::Earlier{read_text(in)});
    in >> earlier.was_dependent;
    earlier.addresses = read_addresses(in);
  });
  for (auto& [field, address] : seen.addresses) in >> address.place >> address.size;
  for (const auto& [field, box] : seen.boxes) seen.layouts[field] = read_text(in);
  if (!in) return;
  log.files[residence.image].insert(file);
  log.launches[residence][kernel].push_back(std::move(seen));
}

}  // namespace

Log read_log(const std::filesystem::path& spool) {
  Log log;
  std::ifstream in(spool / recorder::kLogName);
  for (std::string kind; in >> kind;) {
    if (kind == "launch") {
      read_launch(in, log);
    } else if (kind == "more") {
      const std::string image = read_text(in);
      log.cut.emplace(image, read_text(in));
    } else {
      (kind == "note" ? log.notes : log.problems).insert(read_text(in));
    }
    if (!in || in.get() != '\n') {
      log.problems.insert("the recording is cut short; the disk for temporary files may be full");
      break;
    }
  }
  return log;
}

}  // namespace syncprove::launches
