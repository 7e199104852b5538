#pragma once

#include <string>
#include <string_view>

#include "health/finding.hpp"

// The driver's error codes, from data/xids.yaml.
namespace assay::health {

inline constexpr int kFellOffBusXid = 79;

enum class XidClass { application, follow_on, informational, early_warning, memory, link, firmware, recovery, unknown };

struct XidInfo {
  XidClass kind = XidClass::unknown;
  std::string meaning;
  std::string action;
};

// `message` is the rest of the kernel's line. It can name a cause, an NVLink 5 severity or a recovery action.
XidInfo describe_xid(int code, std::string_view message = "");
// Its class alone, which spares the copying of its words.
XidClass class_of_xid(int code, std::string_view message);
XidInfo describe_sxid(int code, bool is_fatal);

std::string_view name_of(XidClass kind);

// An unknown code is a fault, since nothing shows it to be harmless.
Severity severity_of(XidClass kind);

// Sets the class, meaning and action of an `event.xid` record.
void annotate_xid(const XidInfo& info, record::Record& event);

}  // namespace assay::health
