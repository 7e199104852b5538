#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "health/finding.hpp"
#include "import/indexed_text.hpp"

namespace assay::importing {

// What a line of the kernel's or of its logger says is wrong, other than an Xid. Nothing for an ordinary line.
std::optional<health::Finding> finding_in_kernel_message(const IndexedText& text);

// The same, of a line that may be any program's: only words that a driver has put its mark on count.
std::optional<health::Finding> finding_in_driver_message(const IndexedText& text);

// A cable or a card is not there, which is ordinary only while the node starts.
std::optional<health::Finding> finding_in_unplugging(const IndexedText& text);

// A cheap test that most lines of other logs fail.
bool may_be_driver_message(std::string_view text);

// Of a port of an RDMA adapter.

bool is_port_going_down(const IndexedText& text);

// The first PCI address in the line; empty when it has none.
std::string pci_address_in(std::string_view text);

}  // namespace assay::importing
