add_library(octavo_encoder_cuda MODULE fused_layers.cu kernels.cu module.cc products.cc)
target_include_directories(octavo_encoder_cuda
  SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
# The driver compiles the PTX for any other GPU.
set_source_files_properties(kernels.cu PROPERTIES COMPILE_OPTIONS
  "-gencode=arch=compute_90,code=sm_90;-gencode=arch=compute_75,code=compute_75")
set_source_files_properties(fused_layers.cu PROPERTIES COMPILE_OPTIONS
  "-gencode=arch=compute_90a,code=sm_90a;-Xptxas=--warn-on-spills")
target_link_libraries(octavo_encoder_cuda PRIVATE octavo::base)
target_link_options(octavo_encoder_cuda PRIVATE LINKER:--exclude-libs,ALL)

# cuBLASLt is also sought where NVIDIA's wheel and its toolkit put it.
string(REGEX MATCH "^[0-9]+" cuda_major ${CMAKE_CUDA_COMPILER_VERSION})
set(folders $ORIGIN/../../nvidia/cu${cuda_major}/lib $ORIGIN/../../nvidia/cublas/lib
  ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/lib64)
set_target_properties(octavo_encoder_cuda
  PROPERTIES INSTALL_RPATH "${folders}" BUILD_WITH_INSTALL_RPATH ON)

octavo_runtime(octavo_encoder_cuda)
add_dependencies(octavo_encoder octavo_encoder_cuda)
