// How the recorders speak to `syncprove run`. The spool is a private folder that lives for one run. It holds each image
// that a launch used, and a log to which all processes append whole lines. Texts in a line are quoted, and a list
// starts with its length.
//
//   launch IMAGE FILE KERNEL DEVICE PTX_VERSION GRID BLOCK CLUSTER SHARED COOPERATIVE PREDECESSOR
//          [HEX_BYTES] [PARAMETER OFFSET ALLOCATION POINTER ENDED] [PARAMETER OFFSET BOX] [BOX in device memory]
//          [The predecessor's IMAGE WAS_DEPENDENT [PARAMETER OFFSET ALLOCATION POINTER ENDED]]
//          For each address, its PLACE in its allocation and the allocation's SIZE; for each box, its map's LAYOUT
//   more IMAGE KERNEL     Further distinct launches were left out
//   problem TEXT          Some launches may have gone unseen
//   note TEXT
#pragma once

namespace syncprove::recorder {

inline constexpr const char* kSpoolVariable = "SYNCPROVE_SPOOL";
inline constexpr const char* kCuptiVariable = "SYNCPROVE_CUPTI";         ///< Paths to try, with colons between
inline constexpr const char* kStandInVariable = "SYNCPROVE_STAND_IN";    ///< Its path
inline constexpr const char* kDeviceVariable = "SYNCPROVE_DEVICE_ARCH";  ///< What the stand-in poses as: 90 for sm_90

inline constexpr const char* kLogName = "log";
inline constexpr const char* kImagePrefix = "image-";
/// After the name of a cubin's file, and before a number from 0: the PTX that it was linked from.
inline constexpr const char* kLinkedInfix = ".linked-";

}  // namespace syncprove::recorder
