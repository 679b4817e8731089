# The driver compiles the PTX for any later GPU. Adding that GPU's code here spares it the wait.
set(OCTAVO_AMPERE_CODE "sm_80,compute_80" CACHE STRING "What the ampere back end is assembled for")
set(OCTAVO_TURING_CODE "sm_75,compute_75" CACHE STRING "What the turing back end is assembled for")

add_library(octavo_attention_cuda MODULE module.cc hopper/tensor_map.cc)
target_include_directories(octavo_attention_cuda
  SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
# The static CUDA runtime stays apart from any other in the process.
target_link_options(octavo_attention_cuda PRIVATE LINKER:--exclude-libs,ALL)
octavo_runtime(octavo_attention_cuda)
add_dependencies(octavo_attention octavo_attention_cuda)

# add_kernels(GENERATION ARCH CODE SOURCE...) compiles sources for one generation (generation.h).
function(add_kernels generation arch code)
  set(target octavo_attention_${generation})
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target}
    PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE OCTAVO_GENERATION=${generation})
  # A spilled register or a serialised wgmma shows in the build's output.
  target_compile_options(${target}
    PRIVATE -gencode=arch=${arch},code=[${code}] -Xptxas=--warn-on-spills)
  target_link_libraries(octavo_attention_cuda PRIVATE ${target})
endfunction()

# These small kernels serve every GPU from Turing's PTX, and so cannot include generation.h.
add_kernels(common compute_75 sm_75,sm_80,sm_90,compute_75
  probabilities.cu
  runtime.cu
  backward/finish.cu
  decode/prepare.cu
  mma/backward/passes.cu
)
# So does this one, except that on Hopper it lets the next kernel start early.
add_kernels(early compute_75 sm_75,sm_80,compute_75 backward/prepare.cu)
target_compile_options(octavo_attention_early PRIVATE -gencode=arch=compute_90,code=sm_90)

add_kernels(hopper compute_90a sm_90a
  decode/decode.cu
  hopper/backward/key_pass.cu
  hopper/backward/launch.cu
  hopper/backward/one_pass.cu
  hopper/backward/query_pass.cu
  hopper/forward.cu
  hopper/launch.cu
)

set(mma_sources
  decode/decode.cu
  mma/backward/launch.cu
  mma/forward.cu
)
add_kernels(ampere compute_80 ${OCTAVO_AMPERE_CODE} ${mma_sources})
add_kernels(turing compute_75 ${OCTAVO_TURING_CODE} ${mma_sources})
